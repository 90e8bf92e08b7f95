#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

// End-to-end tests drive the built binary from bash, as a user would. Each test has a world of its
// own (see main.cpp): PID, mount and network namespaces with no route out, and a scratch folder.
//
// Scripts start in $HOME/project, a git repository, with an environment that holds only:
//   PATH, HOME, PADDOCK_HOME, SSL_CERT_FILE
//   SCRATCH   the folder around all of these
//   KEY       a made-up secret, which the test provider accepts
//   AGENTS    the npm folder with the real agents and SDKs, in $HOME
//   TOOLS     the programs from conda-forge, such as $TOOLS/bin/minio; see has_conda_tools
//   SOURCE    the project's tree
// and with the functions of prelude.sh.

namespace paddock::e2e {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

inline constexpr std::string_view real_key = "sk-ant-api03-made-up-0f3a9c1e7b5d4a68-not-a-real-key";

struct World {
  std::string scratch;
  std::string source;
  std::string build;
  bool as_root = false;
  bool has_cgroups = false;  // v1, as root; scripts/test-vm covers v2
  uid_t uid = 0;
  gid_t gid = 0;
  bool available = true;  // false for root's tests, when another user runs them
};
World& world();

struct Outcome {
  int code = -1;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

class EndToEnd : public testing::Test {
 protected:
  void SetUp() override;

  // Runs a script as the test's user.
  static Outcome sh(const std::string& script);
  // Its stdout, with a failure of the test unless every command of it succeeds.
  static std::string ok(const std::string& script);
  // `paddock run OPTIONS -- bash -c SCRIPT`, without the notice of a host that has no cgroups.
  static Outcome jailed(const std::string& script, const std::string& options = "");
  // Runs a script with the privileges that set the world up.
  static void arrange(const std::string& script);

  // Whether $TOOLS is filled. A test that needs it otherwise skips, with `no_conda_tools`.
  static bool has_conda_tools();
  static constexpr const char* no_conda_tools =
      "this needs programs from conda-forge: install micromamba, then run scripts/test";

  // Starts upstream.py as another host, which answers for api.anthropic.com and *.example.
  static void start_upstream();
};

}  // namespace paddock::e2e

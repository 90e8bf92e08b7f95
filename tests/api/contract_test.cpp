#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "api/endpoints.h"
#include "api/scopes.h"
#include "base/files.h"

namespace paddock::api {
namespace {

TEST(OrchestratorContract, TheManualHasWhatTheRoutesSay) {
  const std::string described = describe_endpoints();
  if (*read_file("docs/openapi.json", mib) == described) return;
  ASSERT_TRUE(replace_file("build/openapi.json", described, 0644));
  FAIL() << "the routes have changed; copy build/openapi.json to docs/";
}

TEST(OrchestratorContract, EveryRouteOfTheTableIsServedOnce) {
  std::multiset<std::string> served;
  for (const Endpoint& endpoint : all_endpoints()) served.emplace(endpoint.route.operation->id);
  std::multiset<std::string> declared;
  const Strings words = split(*read_file("src/contract/routes.h", mib), " =\",\n");
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] == ".id") declared.insert(words[i]);
  }
  EXPECT_THAT(served, testing::ContainerEq(declared));
}

TEST(OrchestratorScopes, ARouteThatNobodyHasJudgedNeedsAdminOverAllSandboxes) {
  const Identity most{.scopes = {"read", "run", "approve"}};
  const Identity narrow{.sandboxes = {"ci-*"}};
  const Need of_all = need_of({.method = "GET", .path = "/v1/new"});
  const Need of_one = need_of({.method = "POST", .path = "/v1/sandboxes/{sandbox}/new"});
  EXPECT_FALSE(check_need(most, of_all));
  EXPECT_FALSE(check_need(most, of_one));
  EXPECT_TRUE(check_need(Identity(), of_all));
  EXPECT_FALSE(check_need(narrow, of_all));
  EXPECT_TRUE(check_need(narrow, of_one));
}

std::string problem_with(const std::string& text) {
  const auto config = config::parse_daemon_config({"daemon.toml", text});
  return config ? "" : config.error().message;
}

TEST(OrchestratorConfig, NamesWhatIsWrong) {
  using testing::HasSubstr;
  const std::string digest = fmt::format("sha256 = '{}'\n", std::string(64, 'a'));
  const std::string token = "[tokens.ci]\n" + digest;
  const std::string good = token + "scopes = ['run']\n";
  EXPECT_EQ(problem_with(good + "sandboxes = ['ci-*']"), "");
  EXPECT_THAT(problem_with(token), HasSubstr("name some of read"));
  EXPECT_THAT(problem_with(token + "scopes = ['write']"), HasSubstr("is no scope"));
  EXPECT_THAT(problem_with(good + "sandboxes = []"), HasSubstr("is empty"));
  EXPECT_THAT(problem_with(token + "scopes = ['admin']\nsandboxes = ['a']"),
              HasSubstr("cannot hold an admin"));
  EXPECT_THAT(problem_with(good + "[tokens.two]\nscopes = ['read']\n" + digest),
              HasSubstr("give each its own"));
  EXPECT_THAT(problem_with("daemon.launcher = '/socket'\n" + good), HasSubstr("name the caller"));
  EXPECT_THAT(problem_with("api.listen = '127.0.0.1:7443'"), HasSubstr("only with TLS"));
}

}  // namespace
}  // namespace paddock::api

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "api/call.h"
#include "api/scopes.h"
#include "base/files.h"

namespace paddock::api {
namespace {

using Scopes = std::map<std::string, std::set<std::string>>;  // by "METHOD /path"

Scopes documented() {
  const Json contract = *parse_json(*read_file("docs/openapi.json", mib));
  Scopes found;
  for (const auto& path : contract.at("paths").as_object()) {
    Strings segments = split(path.key(), "/");
    for (std::string& segment : segments) {
      if (segment.starts_with('{')) segment = "*";
    }
    for (const auto& operation : path.value().as_object()) {
      auto& scopes = found[fmt::format("{} /{}", upper(operation.key()), join(segments, "/"))];
      for (const Json& way : array_of(operation.value(), "security")) {
        for (const std::string& scope : strings_of(way, "token")) scopes.insert(scope);
      }
    }
  }
  return found;
}

TEST(OrchestratorContract, HasEveryRouteWithItsScopesAndNoOther) {
  Scopes served;
  for (const Route& route : all_routes()) {
    for (const bool in_service : {false, true}) {
      for (const std::string& scope : need_of(route.method, route.path, in_service).scopes)
        served[fmt::format("{} {}", route.method, route.path)].insert(scope);
    }
  }
  EXPECT_THAT(documented(), testing::ContainerEq(served));
}

TEST(OrchestratorScopes, ARouteThatNobodyHasJudgedNeedsAdmin) {
  const Identity most{.scopes = {"read", "run", "approve"}};
  EXPECT_FALSE(check_need(most, need_of("GET", "/v1/new", true)));
  EXPECT_FALSE(check_need(most, need_of("POST", "/v1/sandboxes/*/new", true)));
  EXPECT_TRUE(check_need(most, need_of("GET", "/v1/sandboxes/*/new", true)));
  EXPECT_TRUE(check_need(Identity(), need_of("GET", "/v1/new", true)));
  EXPECT_FALSE(check_need(Identity{.sandboxes = {"ci-*"}}, need_of("GET", "/v1/new", true)));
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

#include "policy/narrowing.h"

#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

Profile narrowed(const std::string& text, const contract::Bounds& bounds) {
  Profile profile = *combine({{"p", text}});
  EXPECT_EQ(why(narrow(profile, bounds, false)), "ok");
  return profile;
}

TEST(Narrowing, TheStricterOfTwoToolRulesDecides) {
  const auto action = [](const std::string& profiles, const std::string& callers) {
    contract::Bounds bounds;
    bounds.narrow.tools.push_back({.action = callers, .name = "deploy"});
    const Profile profile =
        narrowed(fmt::format(R"(tools = [{{name = "deploy", action = "{}"}}])", profiles), bounds);
    EXPECT_EQ(decide_tool(profile.tools, {}, {"other", "{}"}).action, "allow");
    return decide_tool(profile.tools, {}, {"deploy", "{}"}).action;
  };
  EXPECT_EQ(action("deny", "ask"), "deny");
  EXPECT_EQ(action("ask", "deny"), "deny");
  EXPECT_EQ(action("allow", "ask"), "ask");
  EXPECT_EQ(action("allow", "deny"), "deny");
}

TEST(Narrowing, NoNetworkClosesEveryWayOut) {
  const std::string open = R"(
    network = {allow = ["a.example"], ask = ["b.example"], unlisted = "ask", forward = [5432]}
    git.push."c.example/acme/app" = ["agent/**"]
    storage.presign = true
    mcp.servers.notes.command = ["notes"])";
  const Profile before = narrowed(open, {});
  const Profile after = narrowed(open, {.narrow = {.no_network = true}});
  for (const char* host : {"a.example", "b.example", "c.example", "d.example"}) {
    EXPECT_TRUE(decide_connection(before, {host, 443}).allowed) << host;
    EXPECT_FALSE(decide_connection(after, {host, 443}).allowed) << host;
  }
  EXPECT_TRUE(after.network.forward.empty());
  EXPECT_TRUE(after.mcp.servers.empty());
  EXPECT_FALSE(after.storage.presign);
}

TEST(Narrowing, TheLowerLimitHoldsAndAHigherOneIsNamed) {
  Profile profile = *combine({{"p", R"(limits = {time = "1h", disk = "1GiB"})"}});
  const contract::Bounds bounds{
      .narrow = {.limits = {.cpus = 0.5, .pids = 5000, .disk = "1MiB", .time = "2h"}},
      .budget = {.max_cost_usd = 0.25}};
  EXPECT_EQ(*narrow(profile, bounds, false), (Strings{"pids", "time"}));
  EXPECT_EQ(profile.limits, (Limits{.cpus = 0.5, .disk = mib, .time = 1h}));
  EXPECT_EQ(profile.llm.max_cost_usd, 0.25);
}

}  // namespace
}  // namespace paddock::policy

#include "config/daemon_config.h"
#include "policy/asks.h"
#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

Profile profile_of(const std::string& text) {
  return *combine({{"p", text}});
}

ToolDecision decision_of(const Profile& profile, const ToolCall& call) {
  return decide_tool(profile.tools, with_shipped_tools(profile.agent.tools), call);
}

std::string action_for(const std::string& entries, const ToolCall& call) {
  return decision_of(profile_of("tools = [" + entries + "]"), call).action;
}

TEST(ToolRules, SearchEveryStringHoweverItIsWritten) {
  const std::string rule = R"({name = "Bash", match = 'git\s+push', action = "deny"})";
  for (const char* arguments : {R"({"command":"cd x; git  push"})", R"({"a":[{"b":"git\npush"}]})",
                                R"({"command":"\u0067it push"})", R"({"command":["git","push"]})",
                                R"({"command":"ls","unreadable":"\ud800"})", R"({"command":"l)"}) {
    EXPECT_EQ(action_for(rule, {"Bash", arguments}), "deny") << arguments;
  }
  for (const char* arguments : {R"({"command":"git pull"})", R"({"git push":1})", ""})
    EXPECT_EQ(action_for(rule, {"Bash", arguments}), "allow") << arguments;
  EXPECT_EQ(action_for(rule, {"bash", "run('git push')", true}), "deny");
  EXPECT_EQ(action_for(rule, {"bash", "run('git pull')", true}), "allow");
  EXPECT_EQ(action_for(rule, {"Read", R"({"path":"git push"})"}), "allow");
}

TEST(ToolRules, AnExceptionCanBeTiedToOneArgument) {
  const std::string rules =
      R"({name = "Bash", argument = "command", match = '^ls$', action = "allow"},)"
      R"({name = "*", action = "ask"})";
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":"ls"})"}), "allow");
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":["ls"]})"}), "allow");
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":["rm","-r","ls"]})"}), "ask");
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":{"run":"rm x","note":"ls"}})"}), "ask");
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":"rm x","description":"ls"})"}), "ask");
  EXPECT_EQ(action_for(rules, {"Bash", R"({"command":"ls")"}), "ask");
  EXPECT_EQ(action_for(rules, {"files/write", "{}"}), "ask");
}

TEST(ToolRules, LaterProfilesGoFirstAndEveryRateCounts) {
  const Profile profile = *combine(
      {{"a", R"(tools = [{name = "*", action = "deny", rate = "9/min"}])"},
       {"b", R"(tools = [{name = "R*", rate = "2/s"}, {name = "Read", action = "allow"}])"}});
  const ToolDecision read = decision_of(profile, {"Read", "{}"});
  EXPECT_EQ(read.action, "allow");
  EXPECT_EQ(read.limits.size(), 2U);
  EXPECT_EQ(decision_of(profile, {"Run", "{}"}).action, "deny");
}

TEST(ToolRules, OnlyAToolThatNoCallCouldUseIsHidden) {
  const Profile profile = profile_of(R"(tools = [
    {name = "write", match = "tmp", action = "allow"}, {name = "read", match = "key", action = "deny"},
    {name = "drop", server = "db.*", action = "deny"}, {name = "w*", action = "deny"}])");
  EXPECT_TRUE(is_always_denied(profile.tools, "db.example", "drop"));
  EXPECT_TRUE(is_always_denied(profile.tools, "any", "wipe"));
  EXPECT_FALSE(is_always_denied(profile.tools, "other", "drop"));
  EXPECT_FALSE(is_always_denied(profile.tools, "any", "write"));
  EXPECT_FALSE(is_always_denied(profile.tools, "any", "read"));
}

TEST(ToolRules, MistakesAreNamedWithTheirLine) {
  const auto problem = [](const std::string& line) {
    return why(combine({{"p", "[[tools]]\nname = 'a'\naction = 'deny'\n" + line}}));
  };
  EXPECT_EQ(problem(R"(match = '\brm\b')"), "ok");
  EXPECT_THAT(problem(R"(match = "\brm\b")"), HasSubstr("single quotes"));
  EXPECT_THAT(problem("match = '(a'"), HasSubstr("p:4: tools.match: this is not an RE2 pattern"));
  EXPECT_THAT(problem("argument = 'a'"), HasSubstr("needs a match"));
  EXPECT_THAT(problem("[refusals]\naction = 'stop'"), HasSubstr("refusals.limit: is missing"));
}

TEST(AskRules, DenyBeatsAskBeatsAllow) {
  using Asks = Decision::Asks;
  const Profile profile = profile_of(R"([network]
    allow = ["a.test", "GET narrow.test/x"]
    ask = ["DELETE a.test/**", "whole.test", "POST whole.test/pay", "PUT only.test/**"]
    deny = ["a.test/keep", "never.test"]
    unlisted = "ask")");
  const auto asks = [&](const char* method, const char* host, const char* path) {
    const Decision decision = decide_request(profile, {host, 443}, {method, path});
    return decision.allowed ? std::optional(decision.asks) : std::nullopt;
  };
  EXPECT_EQ(asks("GET", "a.test", "/x"), Asks::Nothing);
  EXPECT_EQ(asks("DELETE", "a.test", "/x"), Asks::Request);
  EXPECT_EQ(asks("POST", "a.test", "/x?_method=DELETE"), Asks::Request);
  EXPECT_EQ(asks("DELETE", "a.test", "/keep"), std::nullopt);
  EXPECT_EQ(asks("GET", "whole.test", "/"), Asks::Host);
  EXPECT_EQ(asks("POST", "whole.test", "/pay"), Asks::Request);
  EXPECT_EQ(asks("GET", "narrow.test", "/y"), Asks::Request);
  EXPECT_EQ(asks("GET", "new.test", "/"), Asks::Host);
  EXPECT_EQ(asks("GET", "never.test", "/"), std::nullopt);
  // A tunnel would hide the requests that a rule asks about.
  for (const char* host : {"a.test", "whole.test", "only.test", "narrow.test"})
    EXPECT_TRUE(needs_inspection(profile, {host, 443})) << host;
  EXPECT_FALSE(needs_inspection(profile, {"new.test", 443}));
}

TEST(AskRules, ARangeAsksOnceANameLeadsThere) {
  const Profile profile = profile_of("[network]\nallow = ['*.test']\nask = ['10.1.0.0/16']");
  const Decision decision = decide_connection(profile, {"a.test", 443});
  EXPECT_NE(decision.ask_at({Address::from_v4(0x0A010203)}), nullptr);
  EXPECT_EQ(decision.ask_at({Address::from_v4(0x0A020203)}), nullptr);
  EXPECT_FALSE(decide_connection(profile, {"a.other", 443}).allowed);
}

TEST(AskRules, AnApprovalCoversAllThatSaysWhatARequestDoes) {
  const HeldRequest request{
      {"a.test", 443}, true, "POST", "/?x=1", {{"X-Amz-Target", "Describe"}, {"Date", "now"}},
      "body"};
  const auto is_covered = [&](const std::function<void(HeldRequest&)>& change) {
    HeldRequest other = request;
    change(other);
    return ask_about({}, other, "").digest == ask_about({}, request, "").digest;
  };
  EXPECT_TRUE(is_covered([](HeldRequest& r) { r.headers[1].second = "later"; }));
  EXPECT_FALSE(is_covered([](HeldRequest& r) { r.headers[0].second = "Delete"; }));
  EXPECT_FALSE(is_covered([](HeldRequest& r) { r.target = "/?x=2"; }));
  EXPECT_FALSE(is_covered([](HeldRequest& r) { r.body = "Body"; }));
  EXPECT_FALSE(is_covered([](HeldRequest& r) { r.method = "PUT"; }));
  EXPECT_FALSE(is_covered([](HeldRequest& r) { r.tls = false; }));
  EXPECT_EQ(ask_about({}, request, "").summary, "POST a.test/");
}

TEST(AskRules, ArgumentsAreShownWholeOrNotAskedAbout) {
  ToolCall call{"t", std::string(max_asked_arguments - 1, 'a'), true};
  EXPECT_EQ(text_of(ask_about(call, "")->details, "arguments"), call.arguments);
  call.arguments += "a";
  EXPECT_THAT(why(ask_about(call, "")), HasSubstr("over 1"));
}

}  // namespace
}  // namespace paddock::policy

#include "triggers/selection.h"

#include <gmock/gmock.h>

#include "config/daemon_config.h"
#include "triggers/chains.h"
#include "triggers/errand.h"

namespace paddock::triggers {
namespace {

using testing::HasSubstr;

Result<config::Trigger> webhook_with(const std::string& more) {
  ASSIGN(const auto config, config::parse_daemon_config({"daemon.toml", R"(
daemon.launcher = "/run/l"
agent.caller = "team"
callers.team = { user = "7", profiles = ["a"] }
profiles.a.extends = ["opencode"]
triggers.listen = "127.0.0.1:8080"
[webhooks.w]
signature = "github"
secret = "systemd:s"
profile = "a"
prompt = "p"
)" + more}));
  return config.triggers.triggers.at("w");
}

bool starts(const std::string& settings, const std::string& payload) {
  return why_ignored(*webhook_with(settings), "issues", *parse_json(payload)).empty();
}

TEST(Selection, APatternAsksForEachOfItsMembers) {
  const std::string when = "when = { labels.name = ['a', 'x[y]*'], draft = false }";
  EXPECT_TRUE(starts(when, R"({"labels": [{"name": "b"}, {"name": "a"}], "draft": false})"));
  EXPECT_TRUE(starts(when, R"({"labels": {"name": "x[y]\né"}, "draft": false})"));
  EXPECT_FALSE(starts(when, R"({"labels": {"name": "xy"}, "draft": false})"));
  EXPECT_FALSE(starts(when, R"({"labels": {"name": "a\u0000b"}, "draft": false})"));
  EXPECT_FALSE(starts(when, R"({"labels": {"name": "a"}})"));
  EXPECT_FALSE(starts(when, R"({"labels": [], "draft": false})"));
  EXPECT_FALSE(starts(when, "null"));
  EXPECT_FALSE(starts("unless = [{a = 1}, {b = 2}]", R"({"b": 2})"));
  EXPECT_TRUE(starts("unless = [{a = 1}, {b = 2}]", R"({"b": 1})"));
}

TEST(Selection, OfABotOnlyTheRemarksAreIgnored) {
  const std::string remark = R"({"sender": {"type": "Bot"}, "review": {}})";
  EXPECT_FALSE(starts("", remark));
  EXPECT_TRUE(starts("bots = true", remark));
  EXPECT_TRUE(starts("", R"({"sender": {"type": "Bot"}, "issue": {}})"));
}

TEST(Selection, APayloadChoosesOnlyAmongTheRepositoriesNamed) {
  const auto chosen = [](const std::string& url) {
    const auto found = repository_for(*webhook_with("repositories = ['https://h.example/a/App']"),
                                      JsonObject{{"repository", JsonObject{{"clone_url", url}}}});
    return found ? *found : "none";
  };
  EXPECT_EQ(chosen("https://h.example/a/app.git"), "https://h.example/a/App");
  for (const char* other : {"", "https://h.example/a/app2", "https://h.example/a/app/../b"})
    EXPECT_EQ(chosen(other), "none");
}

TEST(Selection, ASubjectIsOneIssueOfOneRepository) {
  const auto subject = [](const std::string& settings, const std::string& payload) {
    return subject_of("w", *webhook_with(settings), *parse_json(payload));
  };
  const std::string seven = subject("", R"({"repository": {"id": 1}, "issue": {"number": 7}})");
  EXPECT_THAT(seven, testing::StartsWith("w-7-"));
  EXPECT_EQ(seven, subject("", R"({"repository": {"id": 1}, "pull_request": {"number": 7}})"));
  EXPECT_NE(seven, subject("", R"({"repository": {"id": 2}, "issue": {"number": 7}})"));
  EXPECT_EQ(subject("", R"({"issue": {"number": 7}})"), "");
  const std::string per = "sandbox_per = ['a', 'b.c']";
  EXPECT_NE(subject(per, R"({"a": "1", "b": {"c": "23"}})"),
            subject(per, R"({"a": "12", "b": {"c": "3"}})"));
  EXPECT_EQ(subject(per, R"({"a": "1"})"), "");
}

TEST(Selection, ASlipInTheSettingsIsRefused) {
  for (const char* slip :
       {"when = {}", "when = 'a'", "when = {a = []}", "when = {'a.b' = 1}", "sandbox_per = 'pr'",
        "sandbox_per = []", "repositories = []", "repository = 'ext::sh'", "max_chain = 0",
        "repository = 'https://u:p@h.example/a'"})
    EXPECT_FALSE(webhook_with(slip)) << slip;
  EXPECT_THAT(webhook_with("when = {'a.b' = 1}").error().message, HasSubstr("without quotes"));
}

TEST(Chains, GrowOnlyWhileEachRunFollowsOnTheLast) {
  Chains chains;
  chains.begin("a", 0, 0);
  EXPECT_EQ(chains.depth_of("a", 900'000), 1);
  EXPECT_EQ(chains.depth_of("b", 900'000), 0);
  chains.end("a", 900'000);
  chains.begin("a", 1, 900'001);
  chains.end("a", 1'000'000);
  EXPECT_EQ(chains.depth_of("a", 1'060'000), 2);
  EXPECT_EQ(chains.depth_of("a", 1'060'001), 0);
}

TEST(Released, AJobOfTheLastReleaseIsRead) {
  const auto order = contract::parse<Order>(R"({"payload":"","event":"e","delivery":"d"})");
  EXPECT_EQ(order->payload, "");
  const auto message = contract::parse<Order>(
      R"({"channel":"C","thread":"1.2","user":"U","guest":true,"text":"t"})");
  EXPECT_TRUE(message->guest && !message->payload && message->text == "t");
  const auto progress = contract::parse<Progress>(
      R"({"after":0,"attempt":2,"posted":{"a":"1.3"},"result":{"ok":true,"error":null,)"
      R"("exit_code":0,"output":"o","sandbox":"s"}})");
  EXPECT_EQ(progress->after, 0);
  EXPECT_EQ(progress->attempt, 2);
  EXPECT_EQ(progress->posted.at("a"), "1.3");
  EXPECT_EQ(progress->result.value_or(contract::TriggerResult()).output, "o");
}

}  // namespace
}  // namespace paddock::triggers

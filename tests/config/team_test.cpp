#include <gmock/gmock.h>

#include "config/daemon_config.h"
#include "policy/schema.h"
#include "profiles/openapi.h"
#include "profiles/yaml.h"

namespace paddock::policy {
namespace {

using testing::HasSubstr;

std::string problem_with(const std::string& more) {
  const auto config = config::parse_daemon_config({"daemon.toml", R"(daemon.launcher = "/run/l"
agent.caller = "team"
callers.team = { user = "7", profiles = ["a"] }
[profiles.a]
extends = ["opencode"]
[profiles.b]
)" + more});
  return config ? "" : config.error().message;
}

TEST(TeamConfig, AMistakeIsNamedAtItsLine) {
  const std::string schedule = "[schedules.s]\nprompt = 'p'\nevery = '1h'\nprofile = ";
  const std::string slack = "[slack]\napp_token = 'systemd:a'\nbot_token = ";
  EXPECT_EQ(problem_with(schedule + "'a'"), "");
  EXPECT_THAT(problem_with(schedule + "'b'"),
              HasSubstr("daemon.toml:10: schedules.s.profile: that profile is not granted"));
  EXPECT_THAT(problem_with("\nlimits.memry = '1GiB'"), HasSubstr("daemon.toml:8:"));
  EXPECT_THAT(problem_with("extends = ['b']"), HasSubstr("extends itself"));
  EXPECT_EQ(problem_with("files.read = ['/tmp']\n" + slack + "'file:/etc/token'"), "");
  EXPECT_THAT(problem_with("files.read = ['/tmp']\n" + slack + "'file:/tmp/token'"),
              HasSubstr("would show this file"));
  EXPECT_THAT(problem_with(slack + "'xoxb-pasted'"),
              testing::AllOf(HasSubstr("never the secret"), testing::Not(HasSubstr("pasted"))));
  EXPECT_THAT(
      problem_with(slack + "'systemd:b'\naccess = [{channels = ['#general'], profile = 'a'}]"),
      HasSubstr("not a name"));
  EXPECT_THAT(problem_with(
                  slack + "'systemd:b'\naccess = [{channels = ['C1'], users = [], profile = 'a'}]"),
              HasSubstr("no list empty"));
}

TEST(ServiceMethods, ASlipInARestrictionIsRefused) {
  const auto problem = [](const std::string& ask, const std::string& limit) {
    const auto profile = combine(
        {{"p",
          fmt::format(
              "services.ask = ['{}']\n[services.b]\nurl = 'https://b.example'\n"
              "methods.refund = {{request = 'POST /', arguments.cents = {{type = 'integer', {}}}}}",
              ask, limit)}});
    return profile ? "" : profile.error().message;
  };
  EXPECT_EQ(problem("b.refund", "maximum = 9"), "");
  EXPECT_THAT(problem("b.refunds", "maximum = 9"), HasSubstr("did you mean b.refund?"));
  EXPECT_THAT(problem("b.refund", "max = 9"), HasSubstr("no keyword"));
  EXPECT_THAT(problem("b.refund", "maximum = '9'"), HasSubstr("wrong kind"));
}

TEST(ServiceMethods, ATargetHasAtMostEightKibibytes) {
  const auto profile = combine({{"p", R"([services.b]
url = 'https://b.example'
methods.find = {request = 'GET /', arguments.q = {type = 'string'}})"}});
  const Service& service = profile->integrations.services.at("b");
  const auto call = [&](size_t bytes) {
    return request_for(service, service.methods.at("find"),
                       JsonObject{{"q", std::string(bytes - std::size("/?q=") + 1, 'a')}});
  };
  EXPECT_EQ(call(8192)->target.size(), 8192U);
  EXPECT_THAT(call(8193).error().message, HasSubstr("come to more than 8"));
}

TEST(Cron, MatchesAsACrontabDoes) {
  constexpr std::int64_t friday_25_december = 29'969'280;  // of 2026, at midnight
  const auto fires = [](const char* text, int minutes) {
    return config::Cron::parse(text)->matches(friday_25_december + minutes);
  };
  EXPECT_TRUE(fires("0 8 * * mon-fri", 8 * 60));
  EXPECT_FALSE(fires("0 8 * * mon-fri", 32 * 60));
  EXPECT_TRUE(fires("*/20 * 25 dec *", 40));
  EXPECT_FALSE(fires("*/20 * 25 dec *", 41));
  EXPECT_TRUE(fires("0 0 1 * 5", 0));
  EXPECT_TRUE(fires("0 0 * * 7", 48 * 60));
  for (const char* bad : {"* * * *", "60 * * * *", "*/0 * * * *", "* * 0 * *", "5-1 * * * *"})
    EXPECT_FALSE(config::Cron::parse(bad)) << bad;
}

// The hours and minutes of a day, in UTC, at which it fires.
std::string times_of(const char* text, const char* zone, std::int64_t day) {
  const auto cron = config::Cron::parse(text);
  const auto rules = config::TimeZone::load(zone);
  Strings times;
  for (int minute = 0; minute < 24 * 60; ++minute) {
    if (cron->matches(day * 24 * 60 + minute, *rules))
      times.push_back(fmt::format("{}:{:02}", minute / 60, minute % 60));
  }
  return join(times, " ");
}

TEST(Cron, KeepsToItsZoneAsTheClocksChange) {
  constexpr std::int64_t forward = 20'905;  // 28 March 2027, a Sunday
  constexpr std::int64_t back = 21'122;     // 31 October
  EXPECT_EQ(times_of("0 8 * * mon-sun", "Europe/Berlin", forward - 1), "7:00");
  EXPECT_EQ(times_of("0 8 * * mon-sun", "Europe/Berlin", forward), "6:00");
  EXPECT_EQ(times_of("30 2 * * *", "Europe/Berlin", forward), "1:00");
  EXPECT_EQ(times_of("30 2 * * *", "Europe/Berlin", back), "0:30");
  EXPECT_EQ(times_of("*/30 2 * * *", "Europe/Berlin", forward), "");
  EXPECT_EQ(times_of("*/30 2 * * *", "Europe/Berlin", back), "0:00 0:30 1:00 1:30");
  EXPECT_EQ(times_of("@daily", "Asia/Kathmandu", back), "18:15");
  EXPECT_EQ(times_of("@weekly", "UTC", back), "0:00");
  EXPECT_EQ(times_of("0 0 * * sat-sun", "UTC", back + 1), "");
  EXPECT_EQ(times_of("0 0 * * sun-sun", "UTC", back + 1), "");
  EXPECT_FALSE(config::Cron::parse("@reboot"));
  for (const char* bad : {"", "Europe/Nowhere", "/etc/localtime", "../zoneinfo/UTC"})
    EXPECT_FALSE(config::TimeZone::load(bad)) << bad;
}

TEST(GithubApp, IsNeverWidenedByASlip) {
  const auto asked = [](const std::string& later) {
    const auto profile = combine({{"a", R"([credentials.c]
type = "github-app"
from = "file:/k"
app = 1
installation = 2
env = "T"
hosts = ["github.com"]
repositories = ["a"])"},
                                  {"b", "[credentials.c]\n" + later}});
    return profile ? profile->credentials.at("c").narrowing() : "refused";
  };
  EXPECT_EQ(asked(""), R"({"repositories":["a"]})");
  EXPECT_EQ(asked("repositories = ['b']\npermissions.issues = 'read'"),
            R"({"repositories":["b"],"permissions":{"issues":"read"}})");
  for (const char* slip : {"repositories = []", "repositories = ['acme/a']", "permissions = {}",
                           "permissions.issues = 'none'", "api_url = 'http://h.example'"})
    EXPECT_EQ(asked(slip), "refused") << slip;
}

TEST(ArgumentSchema, SaysWhereAValueIsWrong) {
  const Json schema = *profiles::parse_yaml(
      "properties: {tags: {type: array, maxItems: 2, items: {type: string, pattern: '^a+$'}},"
      " n: {anyOf: [{type: integer, exclusiveMinimum: 0}, {type: 'null'}]}}");
  const auto problem = [&](const std::string& value) {
    const Status checked = check_against(schema, *parse_json(value), "");
    return checked ? "" : checked.error().message;
  };
  EXPECT_EQ(problem(R"({"n": null, "tags": [")" + std::string(mib, 'a') + "\"]}"), "");
  EXPECT_EQ(problem(R"({"n": 1, "tags": ["a", "b"]})"), "tags[1] must match ^a+$");
  EXPECT_EQ(problem(R"({"n": 0})"), "n fits none of its forms");
  EXPECT_EQ(problem(R"({"tags": ["a", "a", "a"]})"), "the length of tags must be at most 2");
}

TEST(OpenApi, ImportsWhatRefersToItselfAndRefusesWhatExplodes) {
  const Json document = *profiles::parse_yaml(R"(openapi: 3.1.0
paths:
  /nodes: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/node'}}}}}}
  /files: {post: {requestBody: {content: {image/png: {}}}}}
node: {type: object, required: [next], properties: {next: {$ref: '#/node'}}, readOnly: true})");
  const auto profile =
      combine({{"imported", *profiles::import_openapi(document, "s", "https://s.example", {})}});
  const auto& methods = profile->integrations.services.at("s").methods;
  ASSERT_EQ(methods.size(), 1U);
  EXPECT_EQ(typescript_type(methods.at("post_nodes").schema),
            R"({ "body"?: { "next"?: unknown } })");
  EXPECT_FALSE(profiles::import_openapi(document, "s", "", {"get*"}));
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(profiles::parse_yaml(bomb).error().message, HasSubstr("too large"));
}

}  // namespace
}  // namespace paddock::policy

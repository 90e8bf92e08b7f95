#include <random>

#include "egress/push_protocol.h"
#include "egress/rate_meter.h"
#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

using namespace std::string_literals;

Result<Profile> parse_limits(const std::string& text) {
  return combine({{"p", text}});
}

TEST(Rates, AreReadAsPeopleWriteThem) {
  for (const char* text : {"60/min", "60/m", " 60 / 1 Minute ", "60 per minute", "60/60s", "60rpm",
                           "60 req/min", "60r/m", "60 requests a minute", "60 every 60 seconds"}) {
    ASSERT_EQ(why(Rate::parse(text)), "ok") << text;
    EXPECT_EQ(Rate::parse(text)->text(), "60/1m") << text;
  }
  EXPECT_EQ(Rate::parse("1,000/day")->text(), "1000/1d");
  for (const char* text : {"", "60", "/min", "-1/s", "1.5/s", "1,5/s", "5/0s", "5/10", "5MB/s"}) {
    EXPECT_THAT(why(Rate::parse(text)), HasSubstr("is not a rate")) << text;
  }
}

TEST(Rates, MistakesAreNamed) {
  const StringMap hints{{"'a.example' = 60", "p:2: network.rate_limits.a.example: needs a time"},
                        {"a.example = '1/s'", "in quotes"},
                        {"'a.example' = '0/s'", "network.deny"},
                        {"'a.example' = '2000000/d'", "at most"},
                        {"'a.*' = '1/s'", "wildcard"}};
  for (const auto& [line, hint] : hints) {
    EXPECT_THAT(why(parse_limits("[network.rate_limits]\n" + line)), HasSubstr(hint));
  }
}

TEST(Rates, ALaterLayerReplacesARulesRates) {
  const Profile profile = *combine(
      {{"a", "network.rate_limits = {'a.example' = '1/s', 'b.example' = '1/s'}"},
       {"b", "network.rate_limits = {'https://A.example' = ['9/s', '60/min', '60/60s']}"}});
  Strings texts;
  for (const RateLimit& limit : profile.network.rate_limits) {
    texts.push_back(limit.rule.text() + " " + limit.rate.text());
  }
  EXPECT_THAT(texts, ElementsAre("b.example 1/1s", "a.example 9/1s", "a.example 60/1m"));
}

TEST(Rates, OneOnAnAddressFollowsTheName) {
  const Profile profile =
      *parse_limits("network = {allow = ['*'], rate_limits = {'8.0.0.0/8' = '1/s'}}");
  const Decision decision = decide_connection(profile, {"a.example", 443});
  EXPECT_EQ(decision.limits_at({Address::from_v4(0x08010101)}).size(), 1);
  EXPECT_THAT(decision.limits_at({Address::from_v4(0x09010101)}), IsEmpty());
}

TEST(Rates, TheWindowSlidesExactly) {
  const Rule rule = *Rule::parse("a.example");
  const std::vector<RateLimit> limits{{rule, {3, 2s}}, {rule, {7, 10s}}};
  egress::RateMeter meter;
  std::vector<egress::RateMeter::Time> sent;
  const auto has_room = [&](egress::RateMeter::Time time) {
    return std::ranges::all_of(limits, [&](const RateLimit& limit) {
      const auto recent = [&](auto then) { return time - then < limit.rate.window; };
      return std::ranges::count_if(sent, recent) < limit.rate.count;
    });
  };
  std::mt19937 random(3);
  egress::RateMeter::Time now;
  for (int round = 0; round < 1000; ++round) {
    now += 250ms * (random() % 5);
    const auto excess = meter.take({limits, now});
    ASSERT_EQ(!excess, has_room(now)) << round;
    if (excess) {
      ASSERT_TRUE(has_room(now + excess->wait) && !has_room(now + excess->wait - 1s)) << round;
    } else if (random() % 4 == 0) {
      meter.give_back({limits, now});
    } else {
      sent.push_back(now);
    }
  }
  EXPECT_GT(sent.size(), 200);
}

TEST(PushRules, TakeAnyUrlOfTheRepository) {
  for (const char* text : {"github.com/acme/app", "https://GitHub.com/acme/app.git/",
                           "git@github.com:acme/app.git", "ssh://git@github.com:22/acme/app"}) {
    EXPECT_EQ(PushRule::parse(text)->repository.text(), "github.com/acme/app") << text;
  }
  const StringMap hints{{"'*.example/a' = []", "name one host"},
                        {"'a.example/a' = ['a b']", "not a branch"},
                        {"'a.example/a' = ['!main']", "not a branch"}};
  for (const auto& [line, hint] : hints)
    EXPECT_THAT(why(parse_limits("[git.push]\n" + line)), HasSubstr(hint));
}

TEST(PushRules, GrantOnlyGitsOwnRequestsAndYieldToADenial) {
  const Profile profile = *parse_limits(R"(network.deny = ["g.example/acme/secret*/**"]
                                    git.push."g.example/acme/*" = ["agent/*"])");
  const auto allows = [&](const char* method, const char* path) {
    return decide_request(profile, {"g.example", 443}, {method, path}).allowed;
  };
  EXPECT_TRUE(allows("GET", "/acme/a.git/info/refs") && allows("POST", "/acme/a/git-upload-pack"));
  EXPECT_FALSE(allows("GET", "/acme/a") || allows("PUT", "/acme/a/info/refs") ||
               allows("GET", "/evil/a/info/refs") || allows("GET", "/acme/secret.git/info/refs"));
  const RequestReadings push("POST", "/acme/a/git-receive-pack");
  EXPECT_EQ(pushable_refs(profile, {"g.example", 443}, push), Strings{"refs/heads/agent/*"});
  EXPECT_EQ(pushable_refs(profile, {"g.example", 8443}, push), Strings());
  EXPECT_EQ(pushable_refs(profile, {"other.example", 443}, push), std::nullopt);

  const Strings globs{"refs/heads/agent/**"};
  EXPECT_TRUE(may_update(globs, "refs/heads/agent/a/b"));
  for (const char* ref : {"refs/heads/agent", "refs/heads/agent/../main", "refs/heads/Agent/a",
                          "refs/heads/agent/a\nb", "refs/tags/agent/a"}) {
    EXPECT_FALSE(may_update(globs, ref)) << ref;
  }
}

TEST(PushRules, CannotStandBesideSsh) {
  const std::string push = "git.push.'g.example/a' = ['a']\n";
  EXPECT_THAT(why(parse_limits(push + "network.allow = ['*:22']")),
              AllOf(HasSubstr("p:1: git.push"), HasSubstr("\"*:22\"")));
  EXPECT_EQ(why(parse_limits(push + "network = {allow = ['*:22'], deny = ['g.example:22']}")),
            "ok");
  const std::string key = "[credentials.k]\ntype = 'ssh'\nfrom = 'file:/k'\nhosts = ";
  EXPECT_THAT(why(parse_limits(push + key + "['g.example:2222']")), HasSubstr("the credential k"));
  EXPECT_EQ(why(parse_limits(push + key + "['other.example:22']")), "ok");
}

std::string packet(const std::string& line) {
  return fmt::format("{:04x}{}", line.size() + 4, line);
}

std::string command(const std::string& rest) {
  return packet(std::string(40, '0') + " " + std::string(40, 'a') + " " + rest);
}

Result<egress::PushHead> read_push(std::string_view body, size_t step) {
  egress::PushParser parser;
  for (size_t at = 0;; at += step) {
    ASSIGN(const bool complete, parser.feed(body.substr(std::min(at, body.size()), step)));
    if (complete) return parser.head();
  }
}

TEST(PushProtocol, IsReadHoweverItIsSplit) {
  const std::string body = packet("shallow " + std::string(40, 'b') + "\n") +
                           command("refs/a\0 push-options"s) + command("refs/b\n") + "0000" +
                           packet("ci.skip") + "0000PACK";
  for (size_t step = 1; step <= body.size(); ++step) {
    const egress::PushHead head = *read_push(body, step);
    ASSERT_EQ(head.updates.size(), 2);
    EXPECT_EQ(head.updates[0].ref + head.updates[1].ref, "refs/arefs/b");
    EXPECT_THAT(head.options, ElementsAre("ci.skip"));
  }
  EXPECT_THAT(read_push("0000", 1)->updates, IsEmpty());
}

TEST(PushProtocol, WhatServersMightReadOtherwiseIsRefused) {
  const std::string one = command("refs/a");
  for (const std::string& body :
       {""s, one, "0000" + one + "0000", one + "0001" + one + "0000", one + "00040000", "+000"s,
        command("refs/a refs/b") + "0000", command(" refs/a") + "0000",
        packet("a b refs/a") + "0000", one + command("refs/b\0 x"s) + "0000",
        command("refs/a\0x\nmore"s) + "0000"}) {
    for (const size_t step : {1, 4, 1000}) {
      EXPECT_THAT(why(read_push(body, step)), HasSubstr("list of refs")) << printable(body);
    }
  }
  EXPECT_THAT(why(read_push(packet("push-cert\0 report-status"s), 9)), HasSubstr("signed"));
  std::string many;
  while (many.size() + one.size() <= egress::max_push_head_bytes) many += one;
  EXPECT_EQ(why(read_push(many + "0000", 4096)), "ok");
  EXPECT_THAT(why(read_push(many + one + "0000", 4096)), HasSubstr("push fewer"));
}

TEST(PushProtocol, ALineHasAtMostFourKibibytes) {
  const std::string ref = "refs/" + std::string(4 * kib - command("refs/").size(), 'a');
  EXPECT_EQ(why(read_push(command(ref) + "0000", 1000)), "ok");
  EXPECT_THAT(why(read_push(command(ref + "a") + "0000", 1000)), HasSubstr("list of refs"));
}

TEST(PushProtocol, TheReportIsWhatTheClientAskedFor) {
  egress::PushHead head{{{"refs/a"}}};
  EXPECT_EQ(refusal_report(head, {"no"}, "hi"), "");
  head.capabilities = {"report-status"};
  const std::string report = "000eunpack ok\n0011ng refs/a no\n0000";
  EXPECT_EQ(refusal_report(head, {"no"}, "hi"), report);
  head.capabilities = {"report-status-v2", "side-band-64k"};
  EXPECT_EQ(refusal_report(head, {"no"}, "hi"), "0007\2hi0028\1" + report + "0000");
}

}  // namespace
}  // namespace paddock::policy

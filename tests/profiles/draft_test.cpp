#include "profiles/draft.h"

#include "policy/explanation.h"
#include "profiles/loader.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

Json event(const char* kind, const char* host, const std::string& path, const char* key,
           const char* value) {
  return JsonObject{{"kind", kind},    {"host", host}, {"port", 443},
                    {"method", "GET"}, {"path", path}, {key, value}};
}

std::string draft_of(const std::vector<Layer>& layers, const std::vector<Json>& events) {
  profiles::Draft draft(layers, *combine(layers));
  for (const Json& one : events) draft.add(*contract::decode<contract::Event>(one));
  return *draft.text();
}

Strings allowed_by(const std::string& text) {
  const Profile profile = *combine({{"draft", text}});
  Strings rules;
  for (const Rule& rule : profile.network.allow) rules.push_back(rule.text());
  return rules;
}

TEST(Draft, NarrowsWhatWasUsedAndLeavesPresetsToExtends) {
  profiles::Loader loader("/nonexistent");
  ASSERT_EQ(why(loader.add("claude")), "ok");
  std::vector<Layer> layers = loader.layers();
  layers.push_back({"preset claude, as configured here", "network.allow = ['mirror.test']"});
  layers.push_back({"p", "network.allow = ['GET *.example/a/**', '8.0.0.0/8/8/x', 'unused.test']"});
  const std::string text =
      draft_of(layers, {event("net.request", "api.anthropic.com", "/", "rule", "api.anthropic.com"),
                        event("net.request", "mirror.test", "/", "rule", "mirror.test"),
                        event("net.request", "x.example", "/a/b", "rule", "GET *.example/a/**"),
                        event("net.request", "8.0.0.0", "/8/x", "rule", "8.0.0.0/8/8/x"),
                        event("net.refused", "new.test", "/b", "reason", "unlisted"),
                        event("net.refused", "169.254.169.254", "/", "reason", "unlisted"),
                        event("net.refused", "inward.test", "/", "reason", "private-address"),
                        event("net.refused", "shut.test", "/", "reason", "denied")});
  EXPECT_THAT(allowed_by(text), ElementsAre("8.0.0.0:443/8/x", "GET x.example/a/**", "new.test"));
  EXPECT_THAT(text,
              AllOf(HasSubstr("extends = [\"claude\"]"), HasSubstr("keep it.\n  \"new.test\""),
                    HasSubstr("#   GET shut.test/"), HasSubstr("#   GET inward.test/")));
}

TEST(Draft, KeepsAllElseThatTheLayersSay) {
  const std::vector<Layer> layers{{"a", R"(version = 1
      limits.time = "1h"
      env.A = "[network]\nallow = []"
      network = {deny = ["a.test"], forward = [81], rate_limits = {"a.test" = ["1/s"]}}
      credentials.c = {from = "env:C", hosts = ["a.test"], header = ["x-a"]}
      git.push."g.test/a" = "one"
      tools = [{name = "A", action = "deny"}])"},
                                  {"b", R"(limits.time = "2h"
      network = {deny = ["b.test"], rate_limits = {"a.test" = ["2/s"]}}
      credentials.c = {hosts = ["b.test"], header = ["x-b"]}
      git.push."g.test/a" = ["two"]
      tools = [{name = "B", action = "allow"}])"}};
  Profile expected = *combine(layers);
  expected.pushes = {{expected.pushes[0].repository, {"refs/heads/one", "refs/heads/two"}}};
  const std::string text = draft_of(layers, {});
  EXPECT_TRUE(*combine({{"draft", text}}) == expected) << text;
}

TEST(Draft, WhatTheAgentChoseStaysText) {
  std::vector<Json> events;
  for (const char* path :
       {"/\",\"*", "/a\n\"*\",", "/**", "/\x1b[2J", "/\xff", "/\u202e", "/a/../b"}) {
    events.push_back(event("net.refused", "a.test", path, "reason", "unlisted"));
    events.push_back(event("net.refused", "a.test", path, "reason", "denied"));
  }
  events.push_back(event("net.refused", "a.test", "/plain", "reason", "unlisted"));
  const std::string text = draft_of({{"p", "network.allow = ['a.test/x']"}}, events);
  EXPECT_THAT(allowed_by(text), ElementsAre("GET a.test/plain"));
  EXPECT_EQ(printable(text, "\n"), text);
}

TEST(Draft, AFloodOfRefusalsIsCutShort) {
  std::vector<Json> events;
  events.reserve(250);
  for (int i = 0; i < 250; ++i) {
    events.push_back(
        event("net.refused", fmt::format("h{}.test", i).c_str(), "/", "reason", "unlisted"));
  }
  const std::string text = draft_of({}, events);
  EXPECT_EQ(allowed_by(text).size(), 200);
  EXPECT_THAT(text, HasSubstr("50 more"));
}

TEST(Explanation, NamesWhatAppliesToTheRequest) {
  const Profile profile = *combine({{"p", R"(
    network = {allow = ["GET g.test"], deny = ["8.0.0.0/8"], rate_limits = {"g.test/a/**" = "1/s"}}
    credentials.c = {from = "env:C", hosts = ["g.test"], paths = ["/a/**"]}
    git.push."g.test/a" = ["one"])"}});
  const auto ask = [&](const Strings& words) {
    return explain(profile, *Question::parse(words), [](const std::string& rule) { return rule; });
  };
  const Explanation inside = ask({"g.test/a"});
  EXPECT_EQ(inside.rule, "GET g.test");
  EXPECT_EQ(inside.inspected, "the credential c is for this host");
  EXPECT_THAT(inside.credentials, ElementsAre("c"));
  EXPECT_EQ(inside.rate_limits.size(), 1);
  EXPECT_EQ(inside.pushable_refs, Strings{"refs/heads/one"});
  EXPECT_THAT(inside.denied_addresses, ElementsAre("8.0.0.0/8"));

  const Explanation beside = ask({"get https://g.test/b"});
  EXPECT_TRUE(!beside.refusal && beside.credentials.empty() && beside.rate_limits.empty());
  EXPECT_THAT(ask({"http://g.test/a"}).credentials, IsEmpty());
  EXPECT_EQ(ask({"POST", "g.test/b/git-receive-pack"}).refusal.value().reason, "push-denied");
  EXPECT_EQ(ask({"g.test:5432"}).refusal.value().fix, "g.test:5432");
  EXPECT_THAT(why(Question::parse({"GET"})), HasSubstr("add a URL"));
}

}  // namespace
}  // namespace paddock::policy

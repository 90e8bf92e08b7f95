#include "llmproxy/pricing.h"

#include "policy/catalogue.h"
#include "support/testing.h"

namespace paddock::llmproxy {
namespace {

using policy::PriceList;

constexpr store::Usage million_in{1'000'000};

double listed_dollars(std::string_view model, const store::Usage& usage,
                      std::string_view day = "2026-12-01",
                      const PriceList& list = PriceList::shipped()) {
  const policy::Listing* listing = list.find(model);
  if (listing == nullptr) return -1;
  return static_cast<double>(cost_of(listing->on(day), usage)) / store::nanos_per_dollar;
}

std::string listed_as(std::string_view model) {
  const policy::Listing* listing = PriceList::shipped().find(model);
  return listing != nullptr ? listing->model() : "nothing";
}

// The dollars for a call, with a question mark if they are a guess.
std::string billed(std::string_view path, std::string_view body, std::string_view answer,
                   std::string_view host = "api.example", const policy::Prices& own = {}) {
  const Dialect& dialect = *dialect_for_path(path);
  const auto request = dialect.parse_request(path, body);
  const auto reply = dialect.parse_reply(Operation::Generate, answer);
  if (!request || !reply) return why(request) + why(reply);
  store::Charge charge;
  Pricing({}, nullptr).add(charge, {own, host, request->tier}, *request, *reply);
  return fmt::format("{:g}{}", charge.cost / store::nanos_per_dollar, charge.priced ? "" : "?");
}

// For 100,000 tokens in. The others are further members of the request, the reply and its usage.
std::string billed_chat(std::string_view model, std::string_view asked, std::string_view said = "",
                        std::string_view usage = "", std::string_view host = "api.example",
                        const policy::Prices& own = {}) {
  return billed("/v1/chat/completions",
                fmt::format(R"({{{}"model":"{}","messages":[{{"role":"user"}}]}})", asked, model),
                fmt::format(R"({{{}"usage":{{{}"prompt_tokens":100000}},)"
                            R"("choices":[{{"message":{{"role":"assistant","content":"x"}}}}]}})",
                            said, usage),
                host, own);
}

PriceList with_catalogue(std::string_view text, const std::string& day = "2099-01-01") {
  PriceList list = PriceList::shipped();
  const auto listings = policy::read_catalogue(text, list.providers(), day);
  EXPECT_EQ(why(listings), "ok");
  if (listings) list.update(*listings);
  return list;
}

TEST(Prices, FollowEachKindOfTokenTheLengthOfTheInputAndTheDay) {
  EXPECT_DOUBLE_EQ(
      listed_dollars("claude-haiku-4-5-20251001", {1000, 1000, 1000, 2000, 1000, 500, 1}),
      0.001 + 0.005 + 0.0001 + 0.00125 + 0.002 + 0.01);
  EXPECT_DOUBLE_EQ(listed_dollars("gemini-2.5-pro", {200000}), 0.25);
  EXPECT_DOUBLE_EQ(listed_dollars("gemini-2.5-pro", {200000, 1000, 100000}), 0.5 + 0.015 + 0.025);
  EXPECT_DOUBLE_EQ(listed_dollars("qwen3.7-flash", {100000}), 0.01);
  EXPECT_DOUBLE_EQ(listed_dollars("qwen3.7-flash", million_in), 0.2);
  EXPECT_DOUBLE_EQ(listed_dollars("gemini-3.6-flash", million_in), 0.75);
  EXPECT_DOUBLE_EQ(listed_dollars("gemini-3.6-flash", million_in, "2027-01-01"), 1.5);
  EXPECT_DOUBLE_EQ(listed_dollars("claude-opus-5-6", {2000, 1000, 100000}), 0.048);
  EXPECT_DOUBLE_EQ(listed_dollars("claude-sonnet-5-6", {2000, 1000, 100000}), 0.024);
  EXPECT_DOUBLE_EQ(listed_dollars("claude-haiku-5-5", {2000, 1000}), 0.0007);
}

TEST(Prices, AreFoundByEverySpellingOfAModelAndByNoOtherModel) {
  for (const char* name :
       {"Claude-Opus-5-6", "claude-opus-5-6-20261201", "claude-opus-5-6[1m]",
        "us.anthropic.claude-opus-5-6", "us-gov.anthropic.claude-opus-5-6-v1",
        "anthropic.claude-opus-5-6-20261201-v1:0", "anthropic.claude-opus-5-6-v1:0:200k",
        "arn:aws:bedrock:us-east-1:123:inference-profile/global.anthropic.claude-opus-5-6-v1:0",
        "claude-opus-5-6@20260101", "claude-opus-5-6-v2@20260101", "claude-opus-5-6@default",
        "anthropic/claude-opus-5.6"}) {
    EXPECT_EQ(listed_as(name), "claude-opus-5-6") << name;
  }
  EXPECT_EQ(listed_as("models/gemini-3.8-flash"), "gemini-3.8-flash");
  EXPECT_EQ(listed_as("gpt-5.5-2026-04-23"), "gpt-5.5");
  EXPECT_EQ(listed_as("gpt-4o-2024-05-13"), "gpt-4o-2024-05-13");
  EXPECT_EQ(listed_as("ft:gpt-4o-2024-08-06:acme::x1"), "ft:gpt-4o");
  for (const char* name :
       {"claude-opus-5-9", "claude-opus-5-60", "us.anthropic.claude-opus-5-9-v1:0",
        "claude-opus-5-6-turbo", "gemini-3.8-flash-ultra", "gpt-5-v2", "", "/"}) {
    EXPECT_EQ(listed_as(name), "nothing") << name;
  }
}

TEST(Prices, AGuessIsAboveTheModelsFamilyAndIsMarked) {
  EXPECT_EQ(billed_chat("claude-opus-5-6", ""), "0.4");
  EXPECT_EQ(billed_chat("claude-opus-5-9", ""), "1?");
  EXPECT_EQ(billed_chat("gpt-9-luna", ""), "0.04?");
  EXPECT_EQ(billed_chat("mystery", ""), "1.5?");
  EXPECT_EQ(billed_chat("my-deployment", "", R"("model":"gpt-6-sol",)"), "0.2");
}

TEST(Prices, TheTierIsTheRepliesOrElseTheRequests) {
  const auto tier = [](const char* name) { return fmt::format(R"("service_tier":"{}",)", name); };
  EXPECT_EQ(billed_chat("gpt-6-astra", tier("auto"), tier("default")), "1");
  EXPECT_EQ(billed_chat("gpt-6-astra", "", tier("priority")), "2");
  EXPECT_EQ(billed_chat("gpt-6-astra", tier("priority"), tier("default")), "1");
  EXPECT_EQ(billed_chat("gpt-6-astra", tier("ultrafast")), "6");
  EXPECT_EQ(billed_chat("gpt-5", tier("flex"), tier("flex")), "0.0625");
  EXPECT_EQ(billed_chat("gpt-5-pro", tier("priority")), "3.75?");
  EXPECT_EQ(billed_chat("gpt-6-astra", "", tier("warp")), "6?");
  EXPECT_EQ(billed("/v1/responses", R"({"model":"gpt-6-astra","input":"x"})",
                   R"({"service_tier":"fast","output":[],"usage":{"input_tokens":1000000}})"),
            "40");  // at the long rates
  const auto claude = [](const char* asked, const char* usage) {
    return billed("/v1/messages",
                  fmt::format(R"({{{}"model":"claude-opus-5-6","messages":[{{}}]}})", asked),
                  fmt::format(R"({{"content":[],"usage":{{{}"input_tokens":1000000}}}})", usage));
  };
  EXPECT_EQ(claude("", R"("speed":"fast",)"), "8");
  EXPECT_EQ(claude(R"("speed":"fast",)", ""), "8");
  EXPECT_EQ(claude(R"("speed":"fast",)", R"("speed":"standard","service_tier":"priority",)"), "4");
  const auto gemini = [](const char* usage) {
    return billed("/v1beta/models/gemini-2.5-flash:generateContent", R"({"contents":[{}]})",
                  fmt::format(R"({{"candidates":[{{"finishReason":"STOP"}}],)"
                              R"("usageMetadata":{{{},"promptTokenCount":1000000}}}})",
                              usage));
  };
  EXPECT_EQ(gemini(R"("trafficType":"ON_DEMAND")"), "0.3");
  EXPECT_EQ(gemini(R"("trafficType":"ON_DEMAND_PRIORITY")"), "0.75?");
  EXPECT_EQ(gemini(R"("serviceTier":"priority")"), "0.75?");
}

TEST(Prices, AGatewaysReportIsTheCost) {
  EXPECT_EQ(billed_chat("acme/new", "", "", R"("cost":0.0123,)"), "0.0123");
  EXPECT_EQ(billed_chat("openai/gpt-5", "", "", R"("cost":0,)"), "0");
  EXPECT_EQ(
      billed_chat("acme/new", "", "",
                  R"("cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":10},)"),
      "10.5");
  for (const char* usage : {R"("cost":-1,)", R"("cost":null,)", R"("cost":{"total":1},)",
                            R"("cost":0,"is_byok":true,)"}) {
    EXPECT_EQ(billed_chat("openai/gpt-5", "", "", usage), "0.125") << usage;
  }
  EXPECT_EQ(billed_chat("acme/new:free", ""), "0");
  EXPECT_EQ(billed_chat("acme/new", ""), "1.5?");
}

TEST(Prices, ALocalPortIsFreeUnlessItRelaysOrIsGivenAPrice) {
  const auto local = [](const char* asked, const char* ran, const policy::Prices& own = {}) {
    return billed_chat(asked, "", fmt::format(R"("model":"{}",)", ran), "", "localhost", own);
  };
  EXPECT_EQ(local("llama3:8b", "llama3:8b"), "0");
  EXPECT_EQ(local("gpt-oss-20b", "gpt-oss-20b"), "0");
  EXPECT_EQ(local("claude-opus-5-6", "small.gguf"), "0");
  EXPECT_EQ(local("claude-opus-5-6", "claude-opus-5-6"), "0.4");
  EXPECT_EQ(local("best", "claude-opus-5-6"), "0.4");
  EXPECT_EQ(local("llama3", "small.gguf", {{.models = {"llama*"}, .rates = {10}}}), "1");
}

TEST(Prices, ALocalPortThatRelaysAModelWithoutAPriceIsNotFree) {
  const auto local = [](const char* asked, const char* ran) {
    return billed_chat(asked, "", fmt::format(R"("model":"{}",)", ran), "", "localhost");
  };
  EXPECT_EQ(local("gpt-9-luna", "gpt-9-luna"), "0.04?");
  EXPECT_EQ(local("best", "claude-opus-5-9"), "1?");
  EXPECT_EQ(local("gpt-9-luna", "small.gguf"), "0");
  for (const char* name :
       {"qwen3", "qwen3:8b", "qwen3-coder", "qwen4-32b", "gpt-oss:20b", "gemma3"})
    EXPECT_EQ(local(name, name), "0") << name;
}

TEST(Prices, ADeploymentWithAnotherModelsNameIsChargedAsWhatRan) {
  const auto ran = [](const char* asked, const char* named, const policy::Prices& own = {}) {
    return billed_chat(asked, "", fmt::format(R"("model":"{}",)", named), "", "api.example", own);
  };
  EXPECT_EQ(ran("gpt-6-luna", "gpt-6-astra"), "1");
  EXPECT_EQ(ran("acme/new:free", "gpt-6-astra"), "1");
  EXPECT_EQ(ran("gpt-6-luna", "gpt-9-luna"), "0.04?");
  EXPECT_EQ(ran("gpt-6-astra", "gpt-6-astra-preview-05-20"), "1");
  EXPECT_EQ(ran("gpt-6-astra", "some-backend"), "1");
  EXPECT_EQ(ran("openai/gpt-5:free", "openai/gpt-5"), "0");
  EXPECT_EQ(ran("gpt-6-luna", "gpt-6-astra", {{.models = {"gpt-6-luna"}, .rates = {30}}}), "3");
}

TEST(Prices, AProfilesOwnAreChecked) {
  EXPECT_THAT(why(policy::combine({{"p", "[[llm.prices]]\nmodels = 'x'\ninput = -1"}})),
              AllOf(HasSubstr("p:3:"), HasSubstr("output")));
  const auto profile = policy::combine(
      {{"p",
        "[[llm.prices]]\nmodels = 'x'\ninput = 10\noutput = 0.5\ntiers.priority = 3\n"
        "long = { above = 5, input = 20, output = 1 }"}});
  ASSERT_EQ(why(profile), "ok");
  EXPECT_EQ(billed_chat("x", R"("service_tier":"fast",)", "", "", "", profile->llm.prices), "6");
}

TEST(Catalogue, IsReadWholeOrAsOneProviders) {
  const std::string models = R"({"new-1":{"cost":{"input":3,"output":4}},"no-cost":{}})";
  const std::string provider = fmt::format(R"({{"id":"openai","models":{}}})", models);
  const std::string whole = fmt::format(
      R"({{"reseller":{{"models":{{"gpt-5":{{"cost":{{"input":0,"output":0}}}}}}}},"openai":{}}})",
      provider);
  for (const std::string& text : {models, provider, whole}) {
    const PriceList list = with_catalogue(text);
    EXPECT_EQ(listed_dollars("new-1", million_in, "2099-01-01", list), 3);
    EXPECT_EQ(listed_dollars("gpt-5", million_in, "2099-01-01", list), 1.25);
    EXPECT_EQ(list.find("no-cost"), nullptr);
  }
  EXPECT_THAT(why(policy::read_catalogue(whole, {"acme"}, "")), HasSubstr("providers acme"));
}

TEST(Catalogue, AFlawIsNamed) {
  const StringMap flaws{{"[]", "not a JSON object"},
                        {"{}", "no model"},
                        {R"({"m":{"cost":{"input":"3","output":1}}})", R"(m: "input" is "3")"},
                        {R"({"m":{"cost":{"input":1,"output":-1}}})", R"(m: "output" is -1)"},
                        {R"({"m":{"cost":{"input":1}}})", R"(m: a cost lacks "output")"},
                        {R"({"m":{"cost":{"input":1,"output":1,"tiers":[{}]}}})", "size"},
                        {R"({"m*":{"cost":{"input":1,"output":1}}})", "no model's name"}};
  for (const auto& [text, flaw] : flaws)
    EXPECT_THAT(why(policy::read_catalogue(text, {}, "")), HasSubstr(flaw));
}

TEST(Catalogue, KeepsAnAnnouncedChangeUnlessItHasOtherRates) {
  const auto in_2027 = [](const char* input) {
    const PriceList list = with_catalogue(fmt::format(
        R"({{"gemini-3.6-flash":{{"cost":{{"input":{},"output":3.75,"cache_read":0.075}}}}}})",
        input));
    return listed_dollars("gemini-3.6-flash", million_in, "2027-02-01", list);
  };
  EXPECT_EQ(in_2027("0.75"), 1.5);
  EXPECT_EQ(in_2027("1"), 1);
}

TEST(Catalogue, AfterAnUpgradeTheLaterPriceOfEachModelWins) {
  auto kept = PriceList::parse("kept", R"(date = "2099-01-01"
    prices = [{ models = "gpt-5", as_of = "2020-01-01", input = 7, output = 7 },
              { models = "gpt-4", as_of = "2099-01-01", input = 8, output = 8 }])");
  ASSERT_EQ(why(kept), "ok");
  kept->catch_up_with(PriceList::shipped());
  EXPECT_EQ(listed_dollars("gpt-5", million_in, "2099-01-01", *kept), 1.25);
  EXPECT_EQ(listed_dollars("gpt-4", million_in, "2099-01-01", *kept), 8);
  EXPECT_EQ(listed_dollars("o3", million_in, "2099-01-01", *kept), 2);
}

TEST(Catalogue, AWrittenListIsReadBackWhole) {
  const PriceList& shipped = PriceList::shipped();
  const auto again = PriceList::parse("again", shipped.to_toml());
  ASSERT_EQ(why(again), "ok");
  for (const auto& [name, listing] : shipped.listings()) {
    const policy::Listing& read = again->listings().at(name);
    EXPECT_TRUE(read.prices == listing.prices && read.as_of == listing.as_of &&
                read.open_weights == listing.open_weights)
        << name;
  }
}

}  // namespace
}  // namespace paddock::llmproxy

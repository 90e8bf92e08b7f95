#include "llmproxy/budget.h"
#include "llmproxy/pricing.h"

#include <numeric>
#include <random>

#include "policy/profile.h"
#include "support/testing.h"

namespace paddock::llmproxy {
namespace {

TEST(Budget, IsPassedByOneCallAtMostInAnyOrderOfEvents) {
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    const Caps caps{1 + (random() % 30), 1 + (random() % 3000), std::nullopt};
    store::Account account;
    std::vector<std::int64_t> open;
    std::int64_t last = 0;
    for (Admission answer = Admission::Go; answer <= Admission::Wait || !open.empty();) {
      const std::int64_t most = 1 + (random() % 400);
      answer = admission(caps, account, {1, most, 0});
      ASSERT_FALSE(answer == Admission::Wait && open.empty());
      if (answer == Admission::Go) open.push_back(most);
      if (!open.empty() && (answer != Admission::Go || random() % 3 == 0)) {
        std::swap(open[random() % open.size()], open.back());
        last = random() % (open.back() + 1);
        account.spent = {account.spent.turns + 1, account.spent.tokens + last, 0};
        open.pop_back();
      }
      account.calls_under_way = static_cast<std::int64_t>(open.size());
      account.reserved = {account.calls_under_way, std::accumulate(open.begin(), open.end(), 0L),
                          0};
    }
    ASSERT_LE(account.spent.turns, caps.turns);
    ASSERT_LE(account.spent.tokens - last, caps.tokens);
  }
}

double dollars(std::string_view model, const store::Usage& usage,
               std::string_view day = "2026-12-01") {
  const policy::Price* price = policy::find_price(policy::list_prices(), model, day);
  return price == nullptr ? -1
                          : static_cast<double>(cost_of(*price, usage)) / store::nanos_per_dollar;
}

TEST(Prices, FollowEachKindOfTokenTheLengthOfTheInputAndTheDay) {
  EXPECT_DOUBLE_EQ(dollars("claude-haiku-4-5-20251001", {1000, 1000, 1000, 2000, 1000, 500, 1}),
                   0.001 + 0.005 + 0.0001 + 0.00125 + 0.002 + 0.01);
  EXPECT_DOUBLE_EQ(dollars("gemini-2.5-pro", {200000}), 0.25);
  EXPECT_DOUBLE_EQ(dollars("gemini-2.5-pro", {200000, 1000, 100000}), 0.5 + 0.015 + 0.025);
  EXPECT_DOUBLE_EQ(dollars("gemini-3.6-flash", {1000000}), 0.75);
  EXPECT_DOUBLE_EQ(dollars("gemini-3.6-flash", {1000000}, "2027-01-01"), 1.5);
  EXPECT_DOUBLE_EQ(dollars("OpenAI/GPT-5", {1000000}), 1.25);
  EXPECT_LT(dollars("gpt-4o-mini", {1000}), dollars("gpt-4o", {1000}));
  EXPECT_EQ(dollars("mystery", {1}), -1);
}

TEST(Prices, AProfilesOwnAreChecked) {
  EXPECT_THAT(why(policy::combine({{"p", "[[llm.prices]]\nmodels = 'x'\ninput = -1"}})),
              AllOf(HasSubstr("p:3:"), HasSubstr("output")));
  EXPECT_EQ(why(policy::combine({{"p", "[[llm.prices]]\nmodels = 'x'\ninput = 0\noutput = 0.5"}})),
            "ok");
}

TEST(Budget, APictureIsNotEstimatedAsText) {
  std::string prose;
  while (prose.size() < 300000) prose += "some words ";
  EXPECT_GT(estimate_input(prose), 100000);
  EXPECT_LT(estimate_input('"' + std::string(300000, 'A') + '"'), 10000);
}

}  // namespace
}  // namespace paddock::llmproxy

#include "llmproxy/budget.h"
#include "llmproxy/pricing.h"

#include <random>

#include "policy/profile.h"
#include "support/testing.h"

namespace paddock::llmproxy {
namespace {

constexpr std::int64_t growth = 40;
constexpr std::int64_t longest_reply = 1280;

Stake stake_of(std::int64_t likely, std::int64_t most) {
  return {{1, likely, 0}, {1, most, 0}};
}

// Calls come, write and end in a random order until the budget refuses them.
store::Amount spend(const Caps& caps, bool are_streams, std::mt19937& random) {
  Standing standing{caps};
  std::vector<Stake>& open = standing.under_way;
  const auto end_last = [&](std::int64_t tokens) {
    standing.spent = {standing.spent.turns + 1, standing.spent.tokens + tokens, 0};
    open.pop_back();
  };
  for (Admission answer = Admission::Go; answer <= Admission::Wait || !open.empty();) {
    const Stake call = stake_of(growth, growth + (random() % (longest_reply - growth + 1)));
    answer = admission(standing, call);
    if (answer == Admission::Go) open.push_back(call);
    EXPECT_FALSE(answer == Admission::Wait && open.empty());
    if (open.empty() || (answer == Admission::Go && random() % 8 != 0)) continue;
    std::swap(open[random() % open.size()], open.back());
    Stake& one = open.back();
    if (!are_streams || one.likely.tokens == one.most.tokens) {
      end_last(one.most.tokens);
    } else if (random() % 20 == 0) {
      end_last(one.likely.tokens);
    } else {
      one.used = one.likely;
      one.likely.tokens = std::min(one.most.tokens, one.used.tokens + growth);
      if (continuation(standing) != Admission::Go) end_last(one.used.tokens);
    }
  }
  return standing.spent;
}

TEST(Budget, IsPassedByTwelveCallsAtMostAndOnTurnsByNone) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    const Caps caps{1 + (random() % 60), 1 + (random() % 5000), std::nullopt};
    const store::Amount spent = spend(caps, false, random);
    ASSERT_LE(spent.turns, caps.turns);
    ASSERT_LE(spent.tokens, caps.tokens.value_or(0) + (12 * longest_reply));
  }
}

TEST(Budget, StreamsPassItByOneCallAndAStepOfEachOther) {
  std::mt19937 random(4);
  for (int round = 0; round < 300; ++round) {
    const std::int64_t cap = 1 + (random() % 2000);
    const std::int64_t most_at_once = cap / growth;
    ASSERT_LE(spend({std::nullopt, cap, std::nullopt}, true, random).tokens,
              cap + std::max(longest_reply, most_at_once * growth));
  }
}

TEST(Budget, TakesTwelveCallsOnTrustIfWhatIsLikelyFits) {
  const auto admitted = [](std::int64_t cap, const Stake& call) {
    Standing standing{{std::nullopt, cap, std::nullopt}};
    while (admission(standing, call) == Admission::Go) standing.under_way.push_back(call);
    return standing.under_way.size();
  };
  EXPECT_EQ(admitted(5000, stake_of(200, 2700)), 13);
  EXPECT_EQ(admitted(5000, stake_of(200, 9600)), 12);
  EXPECT_EQ(admitted(5000, stake_of(1000, 2700)), 5);
  EXPECT_EQ(admitted(500, stake_of(1000, 2700)), 1);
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

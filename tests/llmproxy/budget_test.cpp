#include "llmproxy/budget.h"

#include <random>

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

TEST(Budget, APictureIsNotEstimatedAsText) {
  std::string prose;
  while (prose.size() < 300000) prose += "some words ";
  EXPECT_GT(estimate_input(prose), 100000);
  EXPECT_LT(estimate_input('"' + std::string(300000, 'A') + '"'), 10000);
}

}  // namespace
}  // namespace paddock::llmproxy

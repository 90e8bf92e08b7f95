#include "fuzz/targets.h"
#include "support/testing.h"

namespace paddock::fuzz {
namespace {

// A target that refused its own seeds would be fuzzed no further than its first check.
TEST(Fuzz, EachTargetTakesItsSeedsAndSurvivesTheirHalves) {
  for (const Target& target : all_targets()) {
    const Strings seeds = target.seeds();
    EXPECT_THAT(seeds, Not(IsEmpty())) << target.name;
    for (const std::string& seed : seeds) {
      EXPECT_TRUE(target.run(seed)) << target.name << ": " << printable(seed);
      target.run(std::string_view(seed).substr(0, seed.size() / 2));
    }
  }
}

}  // namespace
}  // namespace paddock::fuzz

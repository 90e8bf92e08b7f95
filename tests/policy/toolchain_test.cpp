#include "policy/toolchain.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "policy/profile.h"

namespace paddock::policy {
namespace {

TEST(Toolchains, EveryStartIsToldOfTheShippedOnesVariables) {
  const auto profile = combine(std::vector<Layer>());
  ASSERT_TRUE(profile);
  ASSERT_TRUE(shipped_toolchains().contains("pyenv"));
  for (const auto& [name, toolchain] : shipped_toolchains()) {
    for (const std::string& variable : toolchain.variables())
      EXPECT_THAT(profile->personal.variables, testing::Contains(variable)) << name;
  }
}

TEST(Toolchains, AProfileNamesWhatIsWrongWithOne) {
  const auto problem_with = [](const std::string& line) {
    const auto profile = combine({Layer{"p.toml", "[personal.toolchains.mine]\n" + line}});
    return profile ? "" : profile.error().message;
  };
  EXPECT_EQ(problem_with("roots = ['~/.mine']\nshow = ['bin']"), "");
  EXPECT_THAT(problem_with("roots = ['.mine']"), testing::HasSubstr("a root starts with"));
  EXPECT_THAT(problem_with("show = ['../x']"), testing::HasSubstr("have .. in it"));
  EXPECT_THAT(problem_with("variable = 'A B'"), testing::HasSubstr("a variable's name"));
}

}  // namespace
}  // namespace paddock::policy

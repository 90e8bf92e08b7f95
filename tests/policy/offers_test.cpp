#include "policy/offers.h"

#include <gtest/gtest.h>

namespace paddock::policy {
namespace {

TEST(RuleToOffer, IsOnlyForAPublicHostThatNoRuleNames) {
  const auto profile = combine({{"test", R"([network]
allow = ["GET listed.example/docs"]
deny = ["*.denied.example", "11.22.33.0/24"])"}});
  ASSERT_TRUE(profile);
  EXPECT_EQ(rule_to_offer(*profile, {"new.example", 443}), "new.example");
  EXPECT_EQ(rule_to_offer(*profile, {"new.example", 5432}), "new.example:5432");
  EXPECT_EQ(rule_to_offer(*profile, {"11.22.34.1", 443}), "11.22.34.1");
  for (const char* host :
       {"listed.example", "a.denied.example", "11.22.33.1", "10.0.0.1", "169.254.169.254", "::1",
        "localhost", "wiki", "metadata.google.internal"})
    EXPECT_EQ(rule_to_offer(*profile, {host, 443}), "") << host;
}

}  // namespace
}  // namespace paddock::policy

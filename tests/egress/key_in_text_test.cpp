#include "egress/key_in_text.h"

#include "support/testing.h"

namespace paddock::egress {
namespace {

TEST(KeyInText, APathEscapesOnlyWhatItCannotHold) {
  EXPECT_EQ(spelled_for_path("1:a/b+c= ?#%\xC3"), "1:a/b+c=%20%3F%23%25%C3");
}

TEST(KeyInText, EitherFormOfThePlaceholderIsSwappedWhole) {
  const Placeholders own{"sk-PLACE", "PLACE"};
  EXPECT_EQ(*message_with_secret("sk-PLACE PLACE", own, "key"), "key key");
  const policy::Credential rules{.in_path = true};
  EXPECT_EQ(place_in_path("/sk-PLACE", rules, own).value_or(PathPlace()).size, 8U);
  EXPECT_EQ(place_in_path("/PLACE/sk-PLACE", rules, own).value_or(PathPlace()).at, 1U);
  EXPECT_FALSE(place_in_path("/nothing", rules, own));
}

TEST(KeyInText, ASecretIsEscapedOnlyInJson) {
  const Placeholders own{"PLACE", "PLACE"};
  EXPECT_EQ(*message_with_secret(R"({"t":"PLACE"})", own, R"(a"\)"), R"({"t":"a\"\\"})");
  EXPECT_EQ(*message_with_secret("PASS PLACE", own, R"(a"\)"), R"(PASS a"\)");
}

TEST(KeyInText, AMessageCannotGrowWithoutBound) {
  const Placeholders own{"P", "P"};
  const std::string secret(65536, 's');
  EXPECT_EQ(why(message_with_secret(std::string(60, 'P'), own, secret)), "ok");
  EXPECT_THAT(why(message_with_secret(std::string(65, 'P'), own, secret)), HasSubstr("would grow"));
}

}  // namespace
}  // namespace paddock::egress

#include "egress/scrubber.h"

#include <random>

#include "base/crypto.h"
#include "egress/placeholders.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

class Scrubbing : public testing::Test {
 protected:
  std::string text_of(size_t size, std::string_view letters) {
    std::string text(size, ' ');
    for (char& c : text) c = letters[random_() % letters.size()];
    return text;
  }

  // The same result must come out however the text is cut.
  std::string scrub(Scrubber scrubber, const std::string& text) {
    std::string whole = scrubber.feed(text, true);
    std::string pieces;
    const size_t most = random_() % 2 == 0 ? 1 : 25;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + (random_() % most);
      pieces += scrubber.feed(text.substr(at, size), false);
    }
    EXPECT_EQ(pieces + scrubber.feed("", true), whole) << text;
    return whole;
  }

  std::string some_secret() { return text_of(16 + (random_() % 40), "abcXYZ0189-_+/=%\\\" ?~"); }

  static Scrubber for_secret(const std::string& secret, bool same_length = false) {
    Scrubber scrubber;
    scrubber.add(secret, "the-placeholder", same_length);
    return scrubber;
  }

  std::mt19937 random_{7};
};

TEST_F(Scrubbing, HoldsBackOnlyWhatCouldBeginASecret) {
  Scrubber scrubber;
  scrubber.add("secret-0123456789", "X");
  scrubber.add("short", "never");
  EXPECT_EQ(scrubber.feed("a short secret\n", false), "a short secret\n");
  EXPECT_EQ(scrubber.feed("the secret-01", false), "the ");
  EXPECT_EQ(scrubber.feed("23456789, sec", false), "X, ");
  EXPECT_EQ(scrubber.feed("", true), "sec");
  for (int round = 0; round < 500; ++round) {
    const std::string event = "data: " + text_of(20, "abcdefghijklmnopqrstuvwxyz ") + "\n\n";
    ASSERT_EQ(for_secret(some_secret()).feed(event, false), event);
  }
}

TEST_F(Scrubbing, FindsSecretsThatResembleEachOtherAndTheText) {
  for (int round = 0; round < 1000; ++round) {
    const std::string first = text_of(16, "aaab");
    const std::string second = round % 2 == 0 ? first + text_of(3, "aaab") : text_of(18, "aaab");
    std::string text;
    for (int i = 0; i < 6; ++i) {
      text += text_of(random_() % 9, "aaab") +
              (random_() % 2 == 0 ? first : second).substr(random_() % 2);
    }
    Scrubber scrubber;
    scrubber.add(first, "1");
    scrubber.add(second, "2");
    const std::string clean = scrub(scrubber, text);
    ASSERT_THAT(clean, AllOf(Not(HasSubstr(first)), Not(HasSubstr(second))));
    ASSERT_EQ(replace_all(replace_all(clean, "1", first), "2", second), text);
  }
}

TEST_F(Scrubbing, SeesThroughEscapes) {
  for (int round = 0; round < 1000; ++round) {
    const std::string secret = some_secret();
    std::string percent;
    std::string json;
    for (const char c : secret) {
      const bool escaped = random_() % 3 == 0;
      const std::string digits = random_() % 2 == 0 ? hex({&c, 1}) : upper(hex({&c, 1}));
      percent += escaped || c == '%' ? "%" + digits : std::string(1, c == ' ' ? '+' : c);
      json +=
          escaped ? "\\u00" + digits : (contains("/\\\"", {&c, 1}) ? "\\" : "") + std::string(1, c);
    }
    for (const std::string& form : {secret, percent, json}) {
      ASSERT_EQ(scrub(for_secret(secret), "<" + form + ">"), "<the-placeholder>") << form;
      ASSERT_EQ(scrub(for_secret(secret, true), form).size(), form.size());
    }
  }
}

TEST_F(Scrubbing, LeavesBase64ThatDecodesToThePlaceholder) {
  for (int round = 0; round < 1000; ++round) {
    const std::string secret = some_secret();
    const std::string before = text_of(random_() % 7, "<\xFF\x01");
    const std::string after = text_of(random_() % 5, ">\xFE\x02");
    const std::string encoded = base64_encode(before + secret + after);
    for (const std::string& form : {encoded, percent_encode(encoded)}) {
      const auto decoded = base64_decode(percent_decode(scrub(for_secret(secret), form)));
      ASSERT_EQ(replace_all(decoded.value_or("not base64"), " ", ""),
                before + "the-placeholder" + after)
          << form;
    }
    const std::string for_urls = replace_all(replace_all(encoded, "+", "-"), "/", "_");
    ASSERT_NE(scrub(for_secret(secret), for_urls), for_urls);
    ASSERT_EQ(scrub(for_secret(secret, true), encoded).size(), encoded.size());

    std::string broken = encoded;
    broken.insert(random_() % broken.size(), round % 2 == 0 ? "\n" : "\r\n");
    const auto joined = base64_decode(join(split(scrub(for_secret(secret), broken), "\r\n"), ""));
    ASSERT_THAT(joined.value_or("not base64"),
                AllOf(HasSubstr("-placeholder"), Not(HasSubstr(secret.substr(3)))));
  }
}

TEST_F(Scrubbing, ChangesNothingElse) {
  for (int round = 0; round < 300; ++round) {
    const std::string secret = some_secret();
    const std::string near = secret.substr(0, secret.size() - 1) + "!";
    const std::string text = text_of(200, "ab%\\u09=\n") + near + " " + base64_encode(near);
    ASSERT_EQ(scrub(for_secret(secret), text), text);
  }
}

TEST(Placeholders, HaveTheShapeOfTheirSecretAndNothingElseOfIt) {
  const policy::Credential token;
  const auto made = [&](const std::string& seed, std::string_view secret) {
    return Placeholders::make(seed, "name", token, secret).given;
  };
  EXPECT_THAT(made("a", "xoxb-123-456"), testing::StartsWith("xoxb-paddock-placeholder-"));
  EXPECT_EQ(made("a", "xoxb-123-456"), made("a", "xoxb-789"));
  EXPECT_NE(made("a", "xoxb-123-456"), made("b", "xoxb-123-456"));
  EXPECT_THAT(made("a", "hunter2"), testing::StartsWith("paddock-placeholder-"));
  EXPECT_THAT(made("a", "eyJh.eyJz.c2ln"),
              testing::MatchesRegex("eyJ[-_A-Za-z0-9]+\\.eyJ[-_A-Za-z0-9]+\\.[-a-z0-9]+"));
  EXPECT_TRUE(Placeholders::make("a", "name", token, "xoxb-1").include(made("a", "")));

  const Placeholders aws = Placeholders::make("a", "name", {policy::Credential::Type::Aws}, "");
  EXPECT_THAT(aws.given, testing::MatchesRegex("AKIA[A-Z0-9]{16}"));
  EXPECT_EQ(aws.aws_secret.size(), 40U);
}

}  // namespace
}  // namespace paddock::egress

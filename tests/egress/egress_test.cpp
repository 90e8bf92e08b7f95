#include <random>

#include "egress/dns.h"
#include "egress/scrubber.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

using namespace std::string_literals;

TEST(Scrubber, HoldsBackOnlyWhatCouldBeginASecret) {
  Scrubber scrubber;
  scrubber.add("secret-0123456789", "X");
  scrubber.add("short", "never");
  EXPECT_EQ(scrubber.feed("a short secret\n", false), "a short secret\n");
  EXPECT_EQ(scrubber.feed("the secret-01", false), "the ");
  EXPECT_EQ(scrubber.feed("23456789, sec", false), "X, ");
  EXPECT_EQ(scrubber.feed("", true), "sec");
}

TEST(Scrubber, GivesOneResultHoweverTheStreamIsSplit) {
  std::mt19937 random(7);
  const auto text_of = [&](size_t size) {
    std::string text(size, 'a');
    for (char& c : text) c = random() % 4 == 0 ? 'b' : 'a';
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::string first = text_of(16);
    const std::string second = round % 2 == 0 ? first + text_of(3) : text_of(18);
    std::string text;
    for (int i = 0; i < 6; ++i)
      text += text_of(random() % 9) + (random() % 2 == 0 ? first : second).substr(random() % 2);
    Scrubber scrubber;
    scrubber.add(first, "1");
    scrubber.add(second, "2");
    const std::string whole = scrubber.feed(text, true);
    std::string pieces;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + (random() % 25);
      pieces += scrubber.feed(text.substr(at, size), false);
    }
    ASSERT_EQ(pieces + scrubber.feed("", true), whole) << text;
    ASSERT_THAT(whole, AllOf(Not(HasSubstr(first)), Not(HasSubstr(second))));
    ASSERT_EQ(replace_all(replace_all(whole, "1", first), "2", second), text);
  }
}

const std::string header = "\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00"s;
const std::string question = "\x01X\x07"s + "Example\x00\x00\x01\x00\x01"s;

TEST(Dns, AnswersAQueryInItsOwnSpelling) {
  const auto parsed = parse_question(header + question);
  ASSERT_TRUE(parsed);
  EXPECT_EQ(parsed->name, "x.example");
  EXPECT_TRUE(parsed->wants_ipv4);
  EXPECT_EQ(make_answer(*parsed, DnsCode::Ok, Address::parse("198.18.0.2")),
            "\x12\x34\x85\x80\x00\x01\x00\x01\x00\x00\x00\x00"s + question +
                "\xC0\x0C\x00\x01\x00\x01\x00\x00\x00\x3C\x00\x04\xC6\x12\x00\x02"s);
}

TEST(Dns, IgnoresWhatIsNotAQuery) {
  const std::string query = header + question;
  for (size_t size = 0; size < query.size(); ++size)
    EXPECT_FALSE(parse_question(query.substr(0, size)));
  EXPECT_FALSE(parse_question(header + "\xC0\x0C\x00\x01\x00\x01"s));
  EXPECT_FALSE(parse_question("\x12\x34\x81"s + query.substr(3)));
  EXPECT_EQ(parse_question(header + "\x03x.y\x00\x00\x01\x00\x01"s)->name, "");
}

}  // namespace
}  // namespace paddock::egress

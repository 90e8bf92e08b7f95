#include "egress/dns.h"

#include "support/testing.h"

namespace paddock::egress {
namespace {

using namespace std::string_literals;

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

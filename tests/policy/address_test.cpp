#include <random>

#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

Address address(const std::string& text) {
  return Address::parse(text).value();
}

Profile with_address_rules(const std::string& lines) {
  return *combine({{"p", "[network]\n" + lines}});
}

// The ways to write an IPv4 address that reach that very address.
Strings same_address(std::uint32_t v4) {
  const std::string dotted = Address::from_v4(v4).text();
  const std::string hex = fmt::format("{:x}:{:x}", v4 >> 16U, v4 & 0xFFFFU);
  return {dotted,
          "::ffff:" + dotted,
          "::FFFF:" + hex,
          "0:0:0:0:0:ffff:" + hex,
          "64:ff9b::" + hex,
          "64:ff9b::" + dotted};
}

TEST(Addresses, EachReservedBlockEndsWhereItShould) {
  const std::vector<std::pair<std::string, std::string>> blocks{
      {"10.0.0.0", "10.255.255.255"},     {"100.64.0.0", "100.127.255.255"},
      {"127.0.0.0", "127.255.255.255"},   {"168.63.129.16", "168.63.129.16"},
      {"169.254.0.0", "169.254.255.255"}, {"172.16.0.0", "172.31.255.255"},
      {"192.0.0.0", "192.0.0.255"},       {"192.0.2.0", "192.0.2.255"},
      {"192.88.99.0", "192.88.99.255"},   {"192.168.0.0", "192.168.255.255"},
      {"198.18.0.0", "198.19.255.255"},   {"198.51.100.0", "198.51.100.255"},
      {"203.0.113.0", "203.0.113.255"}};
  const auto expect = [](std::uint32_t v4, bool expected) {
    for (const std::string& text : same_address(v4)) {
      EXPECT_EQ(is_public(address(text)), expected) << text;
    }
  };
  for (const auto& [first, last] : blocks) {
    expect(address(first).v4() - 1, true);
    expect(address(first).v4(), false);
    expect(address(last).v4(), false);
    expect(address(last).v4() + 1, true);
  }
  expect(address("0.255.255.255").v4(), false);
  expect(address("1.0.0.0").v4(), true);
}

TEST(Addresses, OtherCarriersOfIpv4AreNeverPublic) {
  // Compatible, translated, local NAT64, 6to4, Teredo and link-local ISATAP.
  for (const char* text : {"::8.8.8.8", "::ffff:0:8.8.8.8", "64:ff9b:1::808:808", "2002:808:808::1",
                           "2001:0:808:808::f7f7:f7f7", "fe80::5efe:8.8.8.8"}) {
    EXPECT_FALSE(is_public(address(text))) << text;
  }
  for (const char* text : {"fc00::", "fdff::1", "febf::1", "fec0::1", "100::1", "3fff::1"}) {
    EXPECT_FALSE(is_public(address(text))) << text;
  }
  for (const char* text : {"2001:200::1", "2003::1", "2a00::1"}) {
    EXPECT_TRUE(is_public(address(text))) << text;
  }
}

TEST(Addresses, OddNumericSpellingsAreNeitherNamesNorAddresses) {
  for (const std::string& text :
       split("2130706433 0x7f000001 0X7F000001 017700000001 127.1 127.0.1 0x7f.1 0177.0.0.1 0 0x "
             "127.0.0.01 127.0.0.0x1 127.0.0.1. 1.2.3.4.5 256.0.0.1 fe80::1%eth0 [::1 １２７.0.0.1 "
             "127。0。0。1 %31%32%37.0.0.1",
             " ")) {
    EXPECT_THAT(why(normalize_host(text)), HasSubstr("is not a host name")) << text;
  }
  EXPECT_EQ(*normalize_host("[::FFFF:7f00:1]"), "127.0.0.1");
  EXPECT_EQ(*normalize_host("127.0.0.1.Example."), "127.0.0.1.example");
}

TEST(Ranges, AreReadInEachSpelling) {
  const StringMap spellings{{"10.2.0.0/16", "10.2.0.0/16"},
                            {"http://10.2.0.0/16/", "10.2.0.0/16"},
                            {"get 10.2.0.0/16:8080/a/**", "GET 10.2.0.0/16:8080/a/**"},
                            {"10.2.0.0/16/a", "10.2.0.0/16/a"},
                            {"FD00::/8", "[fd00::/8]"},
                            {"[fd00::/8]:443", "[fd00::/8]:443"},
                            {"[fd00::]/8:443", "[fd00::/8]:443"},
                            {"::ffff:10.2.0.0/112", "10.2.0.0/16"}};
  for (const auto& [typed, clean] : spellings) {
    ASSERT_EQ(why(Rule::parse(typed)), "ok") << typed;
    EXPECT_TRUE(Rule::parse(typed)->range) << typed;
    EXPECT_EQ(Rule::parse(typed)->text(), clean);
    EXPECT_EQ(*Rule::parse(typed), *Rule::parse(clean));
  }
  for (const char* path : {"10.2.3.4/1/items", "10.2.3.4/2024/a", "10.2.0.0:80/16", "[::1]/a"}) {
    EXPECT_FALSE(Rule::parse(path)->range) << path;
  }
  const StringMap hints{
      {"10.2.3.4/16", "\"10.2.0.0/16\""},      {"10.2.0.0/33", "not an address"},
      {"10.2.0.0/16:db", "not a port"},        {"[fd00::/8:443", "with a port like"},
      {"10.2.0.0/16:1:2", "with a port like"}, {"::ffff:10.0.0.0/8/x", "as a range"}};
  for (const auto& [typed, hint] : hints) {
    EXPECT_THAT(why(Rule::parse(typed)), HasSubstr(hint)) << typed;
  }
}

TEST(Ranges, CoverWhatArithmeticSaysAndNoName) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const unsigned bits = random() % 33;
    const auto mask = static_cast<std::uint32_t>(~0ULL << (32 - bits));
    const std::uint32_t first = random() & mask;
    const std::uint32_t other = first ^ (1U << (random() % 32));
    const Rule rule = *Rule::parse(fmt::format("{}/{}", Address::from_v4(first).text(), bits));
    ASSERT_EQ(rule.covers({Address::from_v4(other).text(), 443}), (other & mask) == first);
    ASSERT_FALSE(rule.covers({"a.example", 443}) || rule.covers({"2003::1", 443}));
  }
}

TEST(Ranges, ADenialFollowsTheNameAndEverySpelling) {
  const Profile profile = with_address_rules(R"(allow = ["*", "*:5432"]
                                          deny = ["8.8.0.0/16", "DELETE 9.9.9.9"])");
  const Decision named = decide_request(profile, {"a.example", 443}, {"GET", "/"});
  for (const std::string& text : same_address(address("8.8.4.4").v4())) {
    EXPECT_NE(named.denial_at(address(text)), nullptr) << text;
    EXPECT_TRUE(decide_connection(profile, {*normalize_host(text), 443}).is_denied()) << text;
  }
  EXPECT_EQ(named.denial_at(address("9.9.9.9")), nullptr);
  EXPECT_NE(
      decide_request(profile, {"a.example", 443}, {"DELETE", "/"}).denial_at(address("9.9.9.9")),
      nullptr);
  EXPECT_TRUE(needs_inspection(profile, {"a.example", 443}));
  EXPECT_FALSE(needs_inspection(profile, {"8.9.0.0", 443}));
  EXPECT_TRUE(decide_connection(profile, {"8.8.4.4", 5432}).allowed);
}

}  // namespace
}  // namespace paddock::policy

#include "policy/decision.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

Profile with_network(const std::string& lines) {
  return *combine({{"p", "[network]\n" + lines}});
}

TEST(Rules, AreNormalised) {
  const StringMap spellings{
      {"Example.COM.", "example.com"},
      {"https://example.com/", "example.com"},
      {" HTTP://example.com/** ", "example.com"},
      {"get, head  https://*.Example.com:8443/A/**", "GET,HEAD *.example.com:8443/A/**"},
      {"[2001:DB8:0::1]:22", "[2001:db8::1]:22"},
      {"::ffff:1.2.3.4", "1.2.3.4"}};
  for (const auto& [typed, clean] : spellings) {
    EXPECT_EQ(Rule::parse(typed)->text(), clean);
    EXPECT_EQ(*Rule::parse(typed), *Rule::parse(clean));
  }
}

TEST(Rules, WhatIsWrongComesWithAFix) {
  const StringMap hints{{"", "empty"},
                        {"GTE a.example", "did you mean GET?"},
                        {"a.example b.example", "names one host"},
                        {"a.*.example", "only at the start"},
                        {".example.com", "*.example.com"},
                        {"a.example:http", "1 to 65535"},
                        {"a.example:70000", "1 to 65535"},
                        {"ssh://a.example", "name the port"},
                        {"a.example/x?y=1", "query"},
                        {"me:pw@a.example", "[credentials]"},
                        {"a..example", "empty"},
                        {"bücher.example", "xn--"},
                        {"a.example/x/../y", "without \"..\""},
                        {"https://a.example/admin/", "\"/admin/**\""},
                        {"127.1", "four decimal numbers"},
                        {"0x7f000001", "four decimal numbers"},
                        {"0177.0.0.1", "four decimal numbers"}};
  for (const auto& [typed, hint] : hints)
    EXPECT_THAT(why(Rule::parse(typed)), HasSubstr(hint)) << typed;
}

TEST(Rules, CoverHostsAndPortsExactly) {
  const Profile profile =
      with_network(R"(allow = ["a.example", "*.b.example", "db.example:5432"])");
  const auto allows = [&](const std::string& host, std::uint16_t port) {
    return decide_connection(profile, {host, port}).allowed;
  };
  EXPECT_TRUE(allows("a.example", 80) && allows("a.example", 443) && allows("db.example", 5432));
  EXPECT_TRUE(allows("x.b.example", 443) && allows("x.y.b.example", 443));
  EXPECT_FALSE(allows("a.example", 22) || allows("db.example", 443) || allows("x.a.example", 443));
  EXPECT_FALSE(allows("b.example", 443) || allows("xb.example", 443) ||
               allows("a.example.evil", 443));
  EXPECT_FALSE(decide_connection({}, {"a.example", 443}).allowed);
}

TEST(Rules, NoSpellingOfAPathSlipsBy) {
  const Profile profile = with_network(R"(allow = ["GET a.example/open/**", "b.example"]
                                          deny = ["b.example/shut/**"])");
  const auto allows = [&](const std::string& host, const std::string& path) {
    return decide_request(profile, {host, 443}, {"GET", path}).allowed;
  };
  for (const char* path : {"/open", "/open/", "/open/a/b", "/open/@a%2fb", "/open/a..b"}) {
    EXPECT_TRUE(allows("a.example", path)) << path;
  }
  for (const char* path :
       {"/opened", "/OPEN/a", "/open/../x", "/open/%2e%2e/x", "/open/%252e%252e/x", "/open/..;/x",
        "/open/..\\x", "/open/a%2fb/../../x", "/open%2fa"}) {
    EXPECT_FALSE(allows("a.example", path)) << path;
  }
  for (const char* path : {"/shut", "//shut/a", "/./shut/a", "/SHUT/a", "/%73hut/a", "/x/../shut/a",
                           "/shut;v/a", "/shut%2fa"}) {
    EXPECT_FALSE(allows("b.example", path)) << path;
  }
  EXPECT_TRUE(allows("b.example", "/shutter"));
}

TEST(Rules, OnlyAWholeHostIsTunnelled) {
  const Profile profile = with_network(R"(
    allow = ["whole.example", "GET whole.example/x", "GET part.example", "holed.example", "key.example",
             "api.anthropic.com"]
    deny = ["DELETE holed.example"]
    [credentials.c]
    from = "env:C"
    hosts = ["key.example"])");
  EXPECT_FALSE(needs_inspection(profile, {"whole.example", 443}));
  for (const char* host : {"part.example", "holed.example", "key.example", "api.anthropic.com"}) {
    EXPECT_TRUE(needs_inspection(profile, {host, 443})) << host;
  }
}

TEST(Addresses, OnlyPublicOnesArePublic) {
  for (const std::string& text : split(
           "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 "
           "198.17.255.255 198.20.0.0 223.255.255.255 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
           " ")) {
    EXPECT_TRUE(is_public(*Address::parse(text))) << text;
  }
  for (const std::string& text :
       split("0.0.0.0 10.0.0.1 100.64.0.0 127.0.0.1 169.254.169.254 172.16.0.0 172.31.255.255 "
             "192.168.1.1 "
             "198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 ::127.0.0.1 "
             "::ffff:10.0.0.1 fe80::1 "
             "fd00:ec2::254 ff02::1 64:ff9b::a00:1 2002:7f00:1:: 2001::1 2001:db8::1",
             " ")) {
    EXPECT_FALSE(is_public(*Address::parse(text))) << text;
  }
}

TEST(Addresses, PrivateAndOwnOnesNeedListing) {
  const Profile profile = with_network(R"(private = ["10.2.0.0/15", "::/0"])");
  const Address own = *Address::parse("8.8.8.8");
  EXPECT_TRUE(may_dial(profile, *Address::parse("10.3.255.255"), {}));
  EXPECT_FALSE(may_dial(profile, *Address::parse("10.4.0.0"), {}));
  EXPECT_TRUE(may_dial(profile, own, {}));
  EXPECT_FALSE(may_dial(profile, own, {own}));
}

}  // namespace
}  // namespace paddock::policy

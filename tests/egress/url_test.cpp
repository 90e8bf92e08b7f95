// Odd URLs, as each of their readers takes them.

#include "policy/url.h"

#include "config/upstream_proxy.h"
#include "egress/naming.h"
#include "profiles/mirrors.h"
#include "support/testing.h"

namespace paddock::egress {
namespace {

std::string spelt(bool tls, std::string_view host, std::uint16_t port, std::string_view target) {
  return fmt::format("{} {} {} {}", tls ? "tls" : "plain", host, port, target);
}

std::string as_setting(std::string_view text) {
  const auto url = policy::Url::parse(text);
  return url ? spelt(url->tls, url->endpoint.host, url->endpoint.port, url->target) : "no";
}

std::string as_request(std::string_view text) {
  http::Request request{"GET", std::string(text)};
  if (name_destination({}, request)) return "no";
  const http::Destination& to = request.destination;
  return spelt(to.tls, to.host, to.port, request.target);
}

std::string as_proxy(std::string_view text) {
  const auto proxy = config::UpstreamProxy::parse(text);
  if (!proxy) return "no";
  return fmt::format("{} {} <{}>", proxy->endpoint.host, proxy->endpoint.port,
                     proxy->user_and_password);
}

std::string as_mirror(std::string_view text) {
  const auto mirror = profiles::Mirror::parse(text);
  return mirror ? mirror->url : "no";
}

using UrlReadings = std::vector<std::pair<std::string, std::string>>;

TEST(OddUrls, ReadTheSameInASettingAndInARequestLine) {
  const UrlReadings readings{
      {"HTTPS://A.Example.", "tls a.example 443 /"},
      {"http://a.example?x=/@b", "plain a.example 80 /?x=/@b"},
      {"http://a.example:080//b/../%2e?", "plain a.example 80 //b/../%2e?"},
      {"http://a_b.example/|{}[]^\\é%zz%?q=a+b%20?",
       "plain a_b.example 80 /|{}[]^\\é%zz%?q=a+b%20?"},
      {"http://a.example/http://b.example", "plain a.example 80 /http://b.example"},
      {"http://1.2.3.4.example:1/", "plain 1.2.3.4.example 1 /"},
      {"http://[2600::1]:8/", "plain 2600::1 8 /"},
      {"http://2600::1/", "plain 2600::1 80 /"},
      {"http://[1.2.3.4]/", "plain 1.2.3.4 80 /"},
      {"http://a.example@b.example/", "no"},
      {"http://@a.example/", "no"},
      {"http://a.example\\@b.example/", "no"},
      {"http://%61.example/", "no"},
      {"http://a.example:/", "no"},
      {"http://a.example:0/", "no"},
      {"http://a.example:65536/", "no"},
      {"http://0x7f.1/", "no"},
      {"http:///a.example", "no"},
      {"http:/a.example", "no"},
      {"http:a://b.example", "no"},
      {" http://a.example", "no"},
      {"ftp://a.example", "no"},
      {"a.example", "no"},
      {"", "no"}};
  for (const auto& [text, reading] : readings) {
    EXPECT_EQ(as_setting(text), reading) << text;
    EXPECT_EQ(as_request(text), reading) << text;
  }
}

TEST(OddUrls, OnlyASettingMayHaveAFragment) {
  for (const char* text : {"http://a.example#@b.example/", "http://a.example/#b# c"}) {
    EXPECT_EQ(as_setting(text), "plain a.example 80 /") << text;
    EXPECT_EQ(as_request(text), "no") << text;
  }
}

TEST(OddUrls, AProxysPasswordMayHoldAnything) {
  const UrlReadings readings{{" p.example ", "p.example 80 <>"},
                             {"HTTP://me@p.example:1/x?y", "p.example 1 <me:>"},
                             {"me:p%40+ss@p.example", "p.example 80 <me:p@+ss>"},
                             {"http://me:/?#@ é@p.example", "p.example 80 <me:/?#@ é>"},
                             {"http://p.example?x", "no"},
                             {"http://p.example#x", "no"},
                             {"https://p.example", "no"}};
  for (const auto& [text, reading] : readings) EXPECT_EQ(as_proxy(text), reading) << text;
}

TEST(OddUrls, AMirrorLosesItsPasswordAndKeepsItsPath) {
  const UrlReadings readings{{"HTTPS://me:?#@@m.example:1//", "https://m.example:1/"},
                             {"http://m.example/@a/b%2Fc", "http://m.example/@a/b%2Fc/"},
                             {"http://me:a/b@m.example", "no"},
                             {"http://m.example/a?b", "no"},
                             {"http://m.example/*", "no"},
                             {"m.example", "no"}};
  for (const auto& [text, reading] : readings) EXPECT_EQ(as_mirror(text), reading) << text;
}

}  // namespace
}  // namespace paddock::egress

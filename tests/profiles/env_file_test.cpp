#include "profiles/env_file.h"

#include "config/daemon_config.h"
#include "support/testing.h"

namespace paddock::policy {
namespace {

std::string value_in(std::string_view text) {
  const auto read = profiles::parse_env_file(".env", text);
  return read ? read->back().value : read.error().message;
}

TEST(EnvFile, ReadsAValueHoweverItWasWritten) {
  using namespace std::string_literals;
  for (const std::string& text :
       {"K=a#b"s, "K=a#b\r\n"s, "\xEF\xBB\xBFK=a#b\r"s, "  export  K = a#b  # note\n"s,
        "K='a#b' # it's\n"s, "# x\n\nA=\"1\n2\"\nK=\"a#b\";"s, "\xFF\xFEK\0=\0a\0#\0b\0"s}) {
    EXPECT_EQ(value_in(text), "a#b") << text;
  }
  EXPECT_EQ(value_in(R"(K="a\"b\nc\\d\e")"), "a\"b\nc\\d\\e");
  EXPECT_EQ(value_in("K= # nothing"), "");
  EXPECT_TRUE(profiles::parse_env_file("", "K=${OTHER}")->back().refers);
  EXPECT_FALSE(profiles::parse_env_file("", "K='${OTHER}'")->back().refers);
}

TEST(EnvFile, WithholdsALineThatItCannotRead) {
  const auto read =
      profiles::parse_env_file("", "A='1\n2'\nhush\nhush=\nP=1 Q=hush\nJ=\"{\"a\":1}\"\nOK=a b\n");
  const profiles::ShownEnvFile shown = profiles::show_env_file(*read, {}, {"*"});
  EXPECT_THAT(shown.withheld, ElementsAre("line 3", "line 4", "P", "J"));
  EXPECT_THAT(shown.text, AllOf(Not(HasSubstr("hush")), HasSubstr("\nOK=a b\n")));
  EXPECT_EQ(value_in("\nK='hush"), ".env:2: the quote is never closed");
}

TEST(EnvFile, ShowsOnlyWhatIsNamed) {
  const auto read = profiles::parse_env_file(
      "", "# hush\nKEY=hush\nAPP_A='x y' # hush\nAPP_B=hush\nC=hush\nD=\n");
  const profiles::ShownEnvFile shown =
      profiles::show_env_file(*read, {{"KEY", "fake"}, {"APP_B", ""}}, {"APP_*"});
  EXPECT_EQ(
      shown.text,
      "KEY=fake\nAPP_A='x y'\n# APP_B is withheld by Paddock\n# C is withheld by Paddock\nD=\n");
  EXPECT_THAT(shown.withheld, ElementsAre("APP_B", "C"));
}

TEST(UpstreamProxy, ComesFromTheConfigurationBeforeTheEnvironment) {
  const StringMap environment{{"HTTPS_PROXY", "me:p%40ss@proxy.example:3128/"},
                              {"no_proxy", ".corp.example, 10.0.0.0/8,git.example:443"}};
  config::DaemonConfig config;
  const config::UpstreamProxy proxy =
      config.upstream_proxy(environment)->value_or(config::UpstreamProxy());
  EXPECT_EQ(proxy.endpoint, (Endpoint{"proxy.example", 3128}));
  EXPECT_EQ(proxy.user_and_password, "me:p@ss");
  for (const char* host :
       {"corp.example", "a.corp.example", "10.1.2.3", "git.example", "localhost"}) {
    EXPECT_FALSE(proxy.covers(host)) << host;
  }
  for (const char* host : {"notcorp.example", "11.1.2.3"}) EXPECT_TRUE(proxy.covers(host)) << host;
  config.proxy = "";
  EXPECT_FALSE(config.upstream_proxy(environment)->has_value());
  EXPECT_EQ(why(config::UpstreamProxy::parse("socks5://me:hush@x")),
            "only an http:// proxy can be used");
}

}  // namespace
}  // namespace paddock::policy

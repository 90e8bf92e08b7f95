#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Profiles = EndToEnd;
using Quickstart = EndToEnd;

TEST_F(Profiles, CheckReportsFileLineAndFix) {
  ok(R"sh(printf '[network]\nalow = ["a.example"]\n' > bad.toml; printf '[daemon]\nidle_exit = "1h"\n' > d.toml
          printf '[daemon]\nidle = "1h"\n' > bad-daemon.toml; printf 'extends = ["claude"]' > good.toml)sh");
  EXPECT_EQ(ok("paddock check good.toml d.toml"), "good.toml: ok\nd.toml: ok\n");
  EXPECT_THAT(sh("echo '[callers.ci]' > part.toml; paddock check part.toml").err,
              Not(HasSubstr("unknown key")));
  const Outcome bad = sh("paddock check bad.toml bad-daemon.toml");
  EXPECT_EQ(bad.code, 1);
  EXPECT_EQ(bad.err,
            "bad.toml:2: unknown key \"alow\" in [network]; did you mean \"allow\"?\n"
            "bad-daemon.toml:2: unknown key \"idle\" in [daemon]; did you mean \"idle_exit\"?\n");
  const Outcome run = sh("paddock run -p bad.toml -- touch ran");
  EXPECT_EQ(run.code, 125);
  EXPECT_THAT(run.err, HasSubstr("bad.toml:2: "));
  ok("[ ! -e ran ]");
}

TEST_F(Profiles, AnUntidyFileRunsLikeACleanOne) {
  start_upstream();
  ok(R"sh(printf '\xef\xbb\xbf[network]\r\nallow = ["https://Allowed.EXAMPLE/"]\r\n' > ~/p.toml)sh");
  EXPECT_EQ(jailed("curl -sS https://allowed.example/x", "-p ~/p.toml").out,
            "hello from allowed.example\n");
}

TEST_F(Profiles, TheProjectsFileCountsOnlyAsTrusted) {
  ok(R"sh(echo 'extends = ["base.toml"]' > paddock.toml; printf '[env]\nMARK = "set"\n' > base.toml)sh");
  const Outcome before = jailed("echo ${MARK:-unset}");
  EXPECT_EQ(before.out, "unset\n");
  EXPECT_THAT(before.err, HasSubstr("paddock trust"));
  ok("paddock trust");
  EXPECT_EQ(jailed("echo ${MARK:-unset}").out, "set\n");
  ok("echo '# changed' >> base.toml");
  EXPECT_THAT(jailed("true").err, HasSubstr("has changed"));
  ok("paddock trust; paddock run -- true; rm paddock.toml");
  EXPECT_THAT(jailed("true").err, HasSubstr("is gone"));
  ok("paddock trust --revoke; paddock run -- true");
}

TEST_F(Profiles, OneInTheProjectIsReadOnlyAndCannotBeMoved) {
  ok("mkdir -p conf/deep; echo 'version = 1' > conf/deep/p.toml");
  for (const char* attack :
       {"echo >> conf/deep/p.toml", "rm conf/deep/p.toml", "mv conf/deep conf/x", "mv conf x"}) {
    EXPECT_NE(jailed(attack, "-p conf/deep/p.toml").code, 0) << attack;
  }
  EXPECT_EQ(jailed("cp conf/deep/p.toml conf/deep/beside", "-p conf/deep/p.toml").code, 0);
}

TEST_F(Profiles, ASandboxKeepsItsOwnWhenTheFileGoes) {
  EXPECT_EQ(
      ok(R"sh(echo 'env.MARK = "kept"' > p.toml; paddock run -n box -p p.toml -- true; rm p.toml
                    paddock resume box -- printenv MARK)sh"),
      "kept\n");
}

TEST_F(Quickstart, ShowsThePlaceholderARefusalAndAConversationThatSurvives) {
  const std::string shown = ok("$SOURCE/examples/quickstart/demo $SCRATCH/bin/paddock");
  EXPECT_THAT(
      shown,
      AllOf(HasSubstr("is a script"), HasSubstr("agent: my key is paddock-placeholder-"),
            HasSubstr("agent: 403 Paddock refused GET example.com/"),
            HasSubstr("model: [scripted] So far you have said: My name is Ada. | What did")));
}

}  // namespace
}  // namespace paddock::e2e

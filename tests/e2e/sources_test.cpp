#include <fmt/core.h>

#include "base/text.h"
#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Sources : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cat > call <<'END'
curl -sS -H "Authorization: Bearer $TOKEN" "https://api.example/${1:-x}"
END)sh");
  }

  // `keys` complete the credential "service".
  static void declare(const std::string& keys) {
    ok("cat > ~/p.toml <<'END'\nnetwork.allow = ['api.example']\n[credentials.service]\n"
       "env = 'TOKEN'\nhosts = ['api.example']\n" +
       keys + "\nEND");
  }

  static void start(const std::string& name = "box") {
    ok("paddock run -d -n " + name + " -p ~/p.toml -- sleep 200");
  }

  static std::string call(const std::string& path = "x") {
    return ok("paddock exec box -- sh call " + path);
  }

  // What the server gets for the placeholder now.
  static std::string sent() {
    EXPECT_THAT(call(), StartsWith("hello"));
    return ok(R"sh(upstream_saw 'rows[-1]["headers"]["authorization"][7:], end=""')sh");
  }

  const std::string key{real_key};
  const std::string second = "a-second-made-up-key-0123456789";
};

TEST_F(Sources, AFileIsReadAgainWhenItChanges) {
  declare("from = 'file:~/key'");
  ok("echo $KEY > ~/key");
  start();
  EXPECT_EQ(sent(), key);
  ok("echo " + second + " > ~/key; mkdir $SCRATCH/served; echo $KEY > $SCRATCH/served/log");
  EXPECT_EQ(sent(), second);
  EXPECT_THAT(call("served/log"), HasSubstr("paddock-placeholder-"));
  ok("rm ~/key");
  EXPECT_THAT(call(), HasSubstr("the credential service cannot be read"));
  ok("echo $KEY > ~/key; kill_daemon");
  EXPECT_EQ(sent(), key);
}

TEST_F(Sources, ACommandIsRunOnceForManyRequestsAndAgainWhenItsKeyIsTurnedDown) {
  declare("from = 'command:echo >> ~/runs; cat ~/key'");
  ok("echo $KEY > ~/key");
  start();
  EXPECT_EQ(sent(), key);
  ok("echo " + second + " > ~/key");
  EXPECT_EQ(sent(), key);
  EXPECT_EQ(ok("wc -l < ~/runs"), "1\n");
  call("status/401");
  ok("renewed() { paddock exec box -- sh call; grep -q " + second +
     " $SCRATCH/requests; }; eventually renewed");
  EXPECT_EQ(ok("wc -l < ~/runs"), "2\n");
}

TEST_F(Sources, ACommandIsRunAgainWhenItsTimeIsUp) {
  declare("from = 'command:cat ~/key'\nrefresh = '1s'");
  ok("echo $KEY > ~/key");
  start();
  ok("echo " + second + " > ~/key; sleep 1");
  EXPECT_EQ(sent(), second);
}

TEST_F(Sources, ACommandThatFailsOrThatTheAgentCanChangeStopsTheStart) {
  declare("from = 'command:echo vault is locked >&2; exit 3'");
  EXPECT_THAT(jailed("true", "-p ~/p.toml").err, HasSubstr("it exited with 3: vault is locked"));
  declare("from = 'command:yes'");
  EXPECT_THAT(jailed("true", "-p ~/p.toml").err, HasSubstr("it printed over 64"));
  ok("echo 'touch ~/ran; echo some-key' | tee get > ~/get");
  declare("from = 'command:sh \"$HOME\"/project/get'");
  EXPECT_THAT(jailed("true", "-p ~/p.toml").err, HasSubstr("which the agent can change"));
  ok("[ ! -e ~/ran ]");
  declare("from = 'command:sh ~/get'");
  EXPECT_EQ(jailed("true", "-p ~/p.toml").code, 0);
}

TEST_F(Sources, AVariableIsRotatedAndRevokedWhileRunning) {
  declare("from = 'env:KEY'");
  start();
  ok("KEY=" + second + " paddock rotate box");
  EXPECT_EQ(sent(), second);
  EXPECT_THAT(sh("KEY= paddock rotate box").err, HasSubstr("KEY is not set"));
  EXPECT_THAT(sh("paddock revoke box sevrice").err, HasSubstr("it has: service"));
  EXPECT_EQ(sent(), second);

  // A reply that is under way is cut.
  ok(R"sh(paddock exec box -- sh -c 'curl -sSN -H "Authorization: $TOKEN" https://api.example/drip' > got &
          eventually grep -q first got; paddock revoke box service; fails wait $!)sh");
  for (const std::string change :
       {"true", "paddock rotate box", "kill_daemon; paddock resume -d box",
        "paddock stop -f box; paddock resume -d box"}) {
    ok(change);
    EXPECT_THAT(call(), HasSubstr("has been revoked")) << change;
  }
  ok("paddock rotate box service; logged box credential.revoked; logged box credential.rotated");
  EXPECT_EQ(sent(), key);
}

TEST_F(Sources, AnEnvFileIsShownWithPlaceholders) {
  declare("from = 'env:SERVICE_KEY'\n[files]\nshow_env = ['PORT', 'URL']");
  ok(R"sh(printf '\xef\xbb\xbf# old: hush-1\r\nexport SERVICE_KEY="%s" # live\r\nPORT=3000\r\nDB_PASSWORD=hush-2\r\nURL=x://%s\r\n' $KEY $KEY > .env
          cp .env ~/before)sh");
  for (const std::string mode : {"direct", "copy"}) {
    ok("echo \"files.mode = '" + mode + "'\" > ~/mode.toml");
    const Outcome outcome = jailed("cat .env; . ./.env; TOKEN=$SERVICE_KEY sh call",
                                   "-n " + mode + " -p ~/p.toml -p ~/mode.toml --env-file .env");
    EXPECT_THAT(outcome.out,
                AllOf(StartsWith("export SERVICE_KEY=sk-ant-api03-paddock-placeholder-"),
                      HasSubstr("\nPORT=3000\n"), HasSubstr("hello from"), Not(HasSubstr("hush")),
                      Not(HasSubstr(key))));
    EXPECT_THAT(outcome.err, HasSubstr("withheld from .env: DB_PASSWORD, URL;"));
    EXPECT_EQ(ok("paddock resume " + mode), outcome.out);
  }
  EXPECT_EQ(ok("grep -cF $KEY $SCRATCH/requests"), "4\n");
  ok("cmp .env ~/before; fails grep -rlaE \"hush|$KEY\" $PADDOCK_HOME");

  ok("paddock run -d -n box -p ~/p.toml --env-file .env -- sleep 200");
  ok("echo SERVICE_KEY=" + second + " > .env");
  EXPECT_EQ(sent(), second);
  EXPECT_THAT(ok("paddock exec box -- cat .env"), Not(HasSubstr(second)));
  ok("printf 'A=1\\nB=\"hush\\n' > ~/bad.env");
  EXPECT_THAT(jailed("true", "--env-file ~/bad.env").err,
              HasSubstr("bad.env:2: the quote is never closed"));
  EXPECT_THAT(jailed("true", "--env-file absent").err, HasSubstr("absent"));
}

class Oauth : public Sources {
 protected:
  static void declare_grant(const std::string& type, int seconds) {
    declare(
        fmt::format("type = '{}'\nfrom = 'env:KEY'\nclient_id = 'app'\nscope = 'a b'\n"
                    "token_url = 'https://other.example/token/{}'",
                    type, seconds));
  }

  static std::string renewals() { return ok("grep -c /token/ $SCRATCH/requests"); }
};

TEST_F(Oauth, OneRefreshServesManyRequestsOfManySandboxes) {
  declare_grant("oauth-refresh", 3600);
  start();
  start("twin");
  ok(R"sh(many='for i in $(seq 10); do sh call & done; wait'
          paddock exec twin -- sh -c "$many" > twin & paddock exec box -- sh -c "$many" > box; wait $!
          [ $(cat twin box | grep -c hello) = 20 ])sh");
  EXPECT_EQ(renewals(), "1\n");
  EXPECT_EQ(sent(), "made-up-access-token-1");
  EXPECT_THAT(call("echo/plain"), StartsWith("you sent Bearer paddock-placeholder-"));
  EXPECT_THAT(ok("paddock exec box -- curl -sS https://other.example/token/1"),
              HasSubstr("no rule allows"));
  call("status/401");
  ok("renewed() { paddock exec box -- sh call; grep -q access-token-2 $SCRATCH/requests; }; "
     "eventually renewed");
}

TEST_F(Oauth, ARotatedRefreshTokenOutlivesTheDaemonSealed) {
  declare_grant("oauth-refresh", 0);
  start();
  EXPECT_EQ(sent(), "made-up-access-token-1");
  EXPECT_EQ(sent(), "made-up-access-token-2");
  ok("kill_daemon; paddock resume -d box");
  EXPECT_EQ(sent(), "made-up-access-token-3");
  ok("fails grep -rlaE \"made-up-(refresh|access)|$KEY\" $PADDOCK_HOME");

  // The server's words about a bad token are not passed on.
  ok("KEY=" + second + " paddock rotate box");
  EXPECT_THAT(call(), AllOf(HasSubstr("answered 400 invalid_grant"), Not(HasSubstr("grant_type"))));
}

TEST_F(Oauth, ATokenIsNotSpentIfItsSuccessorCannotBeKept) {
  declare_grant("oauth-refresh", 0);
  start();
  EXPECT_EQ(sent(), "made-up-access-token-1");
  ok("rm -r $PADDOCK_HOME/tokens; touch $PADDOCK_HOME/tokens");
  EXPECT_THAT(call(), HasSubstr("cannot store a refresh token"));
  EXPECT_EQ(renewals(), "1\n");
}

TEST_F(Oauth, AClientsSecretStaysOutside) {
  declare_grant("oauth-client", 3600);
  start();
  EXPECT_EQ(sent(), "made-up-access-token-1");
  EXPECT_EQ(
      ok(R"sh(upstream_saw 'rows[0]["body"], rows[0]["headers"]["authorization"]')sh"),
      ok("echo 'grant_type=client_credentials&scope=a%20b' Basic $(printf app:$KEY | base64 -w0)"));
}

}  // namespace
}  // namespace paddock::e2e

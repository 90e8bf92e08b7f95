#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Daemon = EndToEnd;

TEST_F(Daemon, StartsOnceWhenTenRunsRace) {
  EXPECT_EQ(ok(R"sh(
    for i in $(seq 10); do paddock run -- echo $i > out.$i & pids+=($!); done
    for pid in "${pids[@]}"; do wait $pid; done
    cat out.* | sort -n | xargs; pgrep -c paddock-daemon; grep -c listening $PADDOCK_HOME/daemon.log)sh"),
            "1 2 3 4 5 6 7 8 9 10\n1\n1\n");
}

TEST_F(Daemon, LeavesWhenIdleButNotWhileAJailLives) {
  ok(R"sh(
    mkdir $PADDOCK_HOME; printf '[daemon]\nidle_exit = "50ms"\n' > $PADDOCK_HOME/daemon.toml
    paddock run -d -n box -- sleep 60
    pid=$(pgrep paddock-daemon); sleep 0.6; fails is_gone $pid
    paddock stop box
    eventually is_gone $pid
    eventually fails pgrep paddock-launch
    # Clients that meet a daemon on its way out are served all the same.
    for pause in $(seq 0.04 0.01 0.24); do paddock run --rm -- true; sleep $pause; done)sh");
}

TEST_F(Daemon, RunsInTheForegroundOnlyOnce) {
  const Outcome second =
      sh("paddock daemon 2>log & eventually grep -q listening log; paddock daemon");
  EXPECT_EQ(second.code, 125);
  EXPECT_THAT(second.err, HasSubstr("already running"));
  ok("paddock run -- true; kill_daemon -TERM; [ ! -e $PADDOCK_HOME/paddock.sock ]");
}

TEST_F(Daemon, WorksFromALongPathWithSpaces) {
  ok(R"sh(export PADDOCK_HOME="$SCRATCH/é $(printf %0120d 0)"; mkdir ~/'my projé'; cd ~/'my projé'
          paddock run -- touch made; [ -e made ]; [[ $(paddock ls --json | query 'rows[0]["name"]') == my-proj-* ]])sh");
}

TEST_F(Daemon, SaysWhyItCannotStart) {
  ok("paddock ls; kill_daemon -TERM; in_database 'PRAGMA user_version = 99'; "
     "cp $PADDOCK_HOME/paddock.db before");
  const Outcome outcome = sh("paddock ls");
  EXPECT_EQ(outcome.code, 125);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("version 99"), HasSubstr("upgrade Paddock")));
  ok("cmp before $PADDOCK_HOME/paddock.db");
}

TEST_F(Daemon, TakesNoCommandFromAJail) {
  const std::string ask = "curl -sS --unix-socket ";
  ok("paddock ls; ln $PADDOCK_HOME/paddock.sock planted.sock");
  EXPECT_EQ(sh("paddock run -- " + ask + "$PADDOCK_HOME/paddock.sock http://p/v1/status").code, 7);
  EXPECT_THAT(jailed("curl -sS http://paddock.internal/v1/sandboxes").out,
              HasSubstr("GET /conversations"));
  // Even a jail that is handed the socket is turned away.
  EXPECT_THAT(jailed(ask + "planted.sock http://p/v1/status").out,
              HasSubstr(world().as_root ? "serves another user" : "no commands from a jail"));
  EXPECT_THAT(ok(ask + "planted.sock http://p/v1/status"), HasSubstr("\"version\""));
}

TEST_F(Daemon, ListsStopsResumesAndRemoves) {
  ok(R"sh(
    paddock run -n first -- sh -c 'echo x >> ~/count; wc -l < ~/count'
    [[ $(paddock resume first) == 2 && $(paddock resume) == 3 && $(paddock resume -- echo new) == new ]]
    [[ $(paddock run -d -n second -- sh -c 'trap "echo bye > term; exit 3" TERM; touch up; sleep 60 & wait') == second ]]
    eventually test -e up)sh");
  EXPECT_EQ(
      ok(R"sh(paddock ls --json | query '[(r["name"], r["state"], r["exit_code"]) for r in rows]')sh"),
      "[('first', 'stopped', 0), ('second', 'running', None)]\n");
  EXPECT_THAT(sh("paddock run -n first -- true").err, HasSubstr("paddock resume first"));
  EXPECT_THAT(sh("paddock rm second").err, HasSubstr("is running"));
  EXPECT_THAT(sh("paddock resume second -- true").err, HasSubstr("is running"));
  EXPECT_THAT(sh("paddock history third").err, HasSubstr("no sandbox is called \"third\""));
  EXPECT_THAT(sh("paddock run -n ../x -- true").err, HasSubstr("a sandbox's name"));
  EXPECT_THAT(sh("cd ~/tools; paddock resume").err, HasSubstr("no sandbox has run in this folder"));
  ok(R"sh(
    paddock log -f second > followed & follower=$!
    paddock stop second; [ -e term ]; has_state second 'stopped \(3\)'
    wait $follower; grep -q jail.ended followed
    paddock resume -d second -- sh -c 'trap "" TERM; touch deaf; sleep 60'; eventually test -e deaf
    paddock stop --grace 100ms second; has_state second 'stopped \(137\)'
    paddock resume first -- sh -c 'mkdir -p ~/a/b; ln -s $PWD ~/a/project; chmod 0 ~/a/b ~/a'
    paddock resume -d second; paddock rm -f first second
    paddock run --rm -- true
    [[ -z $(paddock ls --json) && -z $(ls $PADDOCK_HOME/sandboxes) && -e term ]])sh");
}

TEST_F(Daemon, ASandboxThatIsListedAsStoppedCanBeResumedAtOnce) {
  EXPECT_EQ(ok(R"sh(
    paddock run -n box -- true
    python3 - <<'END'
import http.client, json, os, socket
def call(method, path, body=None):
    connection = http.client.HTTPConnection("p")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(os.environ["PADDOCK_HOME"] + "/paddock.sock")
    connection.request(method, "/v1/sandboxes/box" + path, body)
    return json.load(connection.getresponse())
for _ in range(20):
    print(call("POST", "/start", "{}").get("error", ""), end="")
    any(call("GET", "")["state"] == "stopped" for _ in range(100000))
END)sh"),
            "");
}

TEST_F(Daemon, KeepsTheLastWordsOfACommandInTheBackground) {
  ok("paddock run -d -n box -- sh -c 'echo went wrong >&2; exit 3'; eventually logged box "
     "'jail.ended.*went wrong'");
}

TEST_F(Daemon, AdoptsItsJailsAfterACrash) {
  start_upstream();
  EXPECT_EQ(ok(R"sh(
    paddock run -d -n ends -- sh -c 'until [ -e go ]; do sleep 0.02; done; exit 5' >/dev/null
    paddock run -d -n box --allow allowed.example -- sleep 60 >/dev/null
    address=$(paddock exec box -- getent ahostsv4 allowed.example | awk 'NR == 1 { print $1 }')
    kill_daemon; touch go
    eventually has_state ends 'stopped \(5\)'
    paddock exec box -- curl -sS --noproxy '*' --resolve allowed.example:443:$address https://allowed.example/
    paddock exec box -- curl -sS -o /dev/null -w '%{http_code}\n' https://other.example/

    paddock run --rm -- sh -c 'echo before; until [ -e on ]; do sleep 0.02; done; echo after; exit 6' > seen &
    eventually grep -q before seen; kill_daemon; touch on
    wait $! || echo $?; cat seen)sh"),
            "hello from allowed.example\n403\n6\nbefore\nafter\n");
}

TEST_F(Daemon, AJailWithoutOneStillEndsAtAShutdown) {
  ok(R"sh(
    paddock run -d -n box -- sleep 60; init=$(pgrep paddock-init); kill_daemon
    kill -TERM $init; eventually is_gone $init; has_state box stopped)sh");
}

TEST_F(Daemon, ReplacesALauncherThatDied) {
  ok(R"sh(
    paddock run -d -n box -- sleep 60
    pid=$(pgrep paddock-launch); kill -KILL $pid; eventually grep -q zombie /proc/$pid/status
    paddock run -- true; paddock exec box -- true)sh");
}

TEST_F(Daemon, HasAControlApiThatChecksItsInput) {
  ok("paddock run --rm -- true");
  EXPECT_THAT(ok(R"sh(api /v1/sandboxes -d "{\"name\":\"box\",\"project\":\"$PWD\"}")sh"),
              HasSubstr("\"state\":\"created\""));
  EXPECT_EQ(
      ok(R"sh(api /v1/sandboxes/box/start -d '{"command":["echo","hi"],"attach":true}' | head -c 8)sh"),
      std::string("\x01\0\0\0\x03hi\n", 8));
  EXPECT_THAT(ok("api /v1/sandboxes -i -d '{'"),
              AllOf(HasSubstr("400"), HasSubstr("invalid JSON")));
  EXPECT_THAT(ok(R"sh(api /v1/sandboxes -d '{"nmae":"x"}')sh"), HasSubstr("unknown field"));
  EXPECT_THAT(ok(R"sh(api /v1/sandboxes/box/start -d '{"command":["a",1]}')sh"),
              HasSubstr("type string"));
  EXPECT_THAT(ok("api /v2/sandboxes -i"), HasSubstr("404"));
}

TEST_F(Daemon, TheCommandLineDoesNotLoadLibcurl) {
  EXPECT_THAT(ok("ldd $SCRATCH/bin/paddock"), AllOf(HasSubstr("libssl"), Not(HasSubstr("curl"))));
}

}  // namespace
}  // namespace paddock::e2e

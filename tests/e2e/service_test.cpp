#include "e2e/service.h"

namespace paddock::e2e {
namespace {

TEST_F(Service, ACallerVerifiesAndSignsOnlyItsOwnTimelines) {
  EXPECT_EQ(
      run(R"sh(as 5001 run -n one -- true; as 5001 run --rm -- true; as 5002 run -n two -- true
    for uid in 5001 5002; do
      as $uid audit head | query '{r["owner"] for r in rows}'
      as $uid audit verify | cut -d, -f1
    done)sh"),
      "{'first'}\nintact: 2 timelines\n{'second'}\nintact: 1 timeline\n");
  EXPECT_THAT(refusal("as 5002 audit verify one"), HasSubstr("no sandbox is called"));
}

TEST_F(Service, OnlyAnApproverGrantsAnApproval) {
  run(R"sh(
    echo 'network.unlisted = "ask"' >> $SCRATCH/etc/agent.toml
    sed -i 's/^max_running = 1/&\napproves = ["*"]/' $SCRATCH/etc/daemon.toml
    kill -HUP $(pgrep -f '^paddock daemon'); eventually grep reloaded $SCRATCH/log
    as 5001 run -n box -- curl -sS https://other.example/ > $SCRATCH/got &
    waits() { as $1 approvals --json | grep other.example; }
    id=$(eventually waits 5001 | query "rows[0]['id']"); waits 5002
    PADDOCK_TOKEN=made-up-token fails waits 5003
    PADDOCK_TOKEN=made-up-token fails as 5003 deny $id
    fails as 5001 approve $id 2> $SCRATCH/why; grep 'may not approve' $SCRATCH/why
    as 5002 approve $id; wait $!; grep hello $SCRATCH/got
    as 5001 log box | grep 'approval.granted.*by=second')sh");
}

TEST_F(Service, RunsAnUploadUnderAUidOfItsOwnWithTheOperatorsKey) {
  EXPECT_THAT(
      run(R"sh(
    as 5001 run -n box -- sh -c 'pwd; cat mine; touch made; curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" \
      https://api.anthropic.com/v1/messages -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"$ANTHROPIC_API_KEY\"}]}"')sh"),
      AllOf(StartsWith("/workspace\n5001\n"), HasSubstr("said: sk-ant-api03-paddock-placeholder")));
  run(R"sh(
    [ ! -e $SCRATCH/user5001/project/made ]; as 5001 resume box -- test -e made
    as 5001 resume -d box -- sleep 60; as 5002 run -d -- sleep 60
    [[ $(ps -o uid= -C sleep | awk '$1 > 65535' | sort -u | wc -l) == 2 && $(ps -o user= -C paddock-daemon) == daemon ]]
    metric 'paddock_jails_running 2'; metric 'paddock_events_total{kind="llm.turn"} 1')sh");
}

TEST_F(Service, KeepsCallersApart) {
  const std::string id = run(
      R"sh(as 5001 run -d -n box -- sleep 60 >/dev/null; as 5001 ls --json | query 'rows[0]["id"], end=""')sh");
  for (const std::string& command :
       {std::string("log box"), "history " + id, "exec " + id + " -- true", "attach " + id,
        "stop " + id, "rm -f " + id}) {
    EXPECT_THAT(refusal("as 5002 " + command), HasSubstr("no sandbox is called")) << command;
  }
  EXPECT_THAT(run("setpriv --reuid 5002 curl -s --unix-socket $SCRATCH/run/daemon/paddock.sock "
                  "http://p/v1/sandboxes/" +
                  id + "/processes/1/signal -d '{\"signal\":9}'"),
              HasSubstr("no sandbox is called"));
  EXPECT_EQ(run("as 5002 run -n box -- cat mine; as 5001 exec box -- cat mine"), "5002\n5001\n");
  EXPECT_THAT(refusal("as 5003 ls"), HasSubstr("not among this service's [callers]"));
  EXPECT_THAT(refusal("PADDOCK_TOKEN=wrong as 5001 ls"), HasSubstr("does not know that token"));
  EXPECT_EQ(run("PADDOCK_TOKEN=made-up-token as 5003 run -n box -- cat mine"), "5003\n");
}

TEST_F(Service, HoldsCallersToTheirGrantsAndQuotas) {
  EXPECT_THAT(refusal("as 5002 run -p agent -- true"),
              HasSubstr("not granted to second, who may use: offline"));
  EXPECT_THAT(refusal("as 5002 run --allow allowed.example -- true"), HasSubstr("no --allow"));
  run("as 5002 run -d -n one -- sleep 60");
  EXPECT_THAT(refusal("as 5002 allow one allowed.example"),
              HasSubstr("only the profiles that its operator grants"));
  EXPECT_THAT(run("as 5002 exec one -- curl -s https://allowed.example/"),
              HasSubstr("ask the operator"));
  EXPECT_THAT(
      run(R"sh(setpriv --reuid 5002 curl -s --unix-socket $SCRATCH/run/daemon/paddock.sock http://p/v1/sandboxes \
                       -d '{"project":"/p","profile":[{"text":"network.allow=[\"*\"]"}]}')sh"),
      HasSubstr("only the profiles that its operator grants"));
  EXPECT_THAT(refusal("as 5002 publish one 8001"),
              HasSubstr("not among those that second may publish"));
  run("as 5002 publish one 8000");
  EXPECT_THAT(refusal("as 5002 run -n two -- true"), HasSubstr("max_running is 1"));
  run("as 5002 stop one; as 5002 run -n two -- true");
  EXPECT_THAT(refusal("as 5002 run -n three -- true"), HasSubstr("max_sandboxes is 2"));
}

TEST_F(Service, OpensNoHostPathOnAClientsWord) {
  EXPECT_EQ(run(R"sh(
    install -m 755 /usr/bin/echo $SCRATCH/etc/tool
    call() { setpriv --reuid 5001 curl -s --unix-socket $SCRATCH/run/daemon/paddock.sock http://p/v1/sandboxes$1 -d "$2"; }
    call '' "{\"name\":\"box\",\"project\":\"$SCRATCH/secrets\",\"home\":\"$SCRATCH\",\"copy\":false,\"broad\":true}" >/dev/null
    as 5001 resume box -- sh -c "ls -A; ls $SCRATCH 2>/dev/null || pwd"
    code_of as 5001 resume box -- $SCRATCH/etc/tool)sh"),
            "/workspace\n127\n");
}

TEST_F(Service, ItsLauncherGivesTheDaemonNothingThatItLacks) {
  run(R"sh(
    mkdir -m 755 $SCRATCH/shared; echo open > $SCRATCH/shared/open; install -m 600 $SCRATCH/shared/{open,roots}
    echo "files.read = ['$SCRATCH/shared']" > $SCRATCH/etc/offline.toml
    kill -HUP $(pgrep paddock-daemon); eventually metric 'paddock_reloads_total{result="ok"} 1'
    as 5002 run --rm -- cat $SCRATCH/shared/open
    fails as 5002 run --rm -- cat $SCRATCH/shared/roots
    connects() { setpriv --reuid $1 python3 -c 'import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); assert s.recv(99)' $SCRATCH/run/launcher.sock; }
    fails connects 5001; chmod 666 $SCRATCH/run/launcher.sock; fails connects 5001; connects daemon)sh");
}

TEST_F(Service, ReloadsWithoutDroppingAStreamAndKeepsTheOldFileOverABadOne) {
  EXPECT_EQ(run(R"sh(
    reload() { kill -HUP $(pgrep paddock-daemon); eventually metric "paddock_reloads_total{result=\"$1\"} 1" >/dev/null; }
    as 5001 run -n box -- curl -sSN https://allowed.example/drip > got & run=$!
    eventually grep -q first got
    cp $SCRATCH/etc/daemon.toml good; echo 'profles = []' >> $SCRATCH/etc/daemon.toml
    reload failed; grep -q 'daemon.toml:20: unknown key' $SCRATCH/log; as 5002 ls >/dev/null
    sed s/5002/5003/ good > $SCRATCH/etc/daemon.toml; sed -i /allowed/d $SCRATCH/etc/agent.toml
    reload ok; as 5003 ls >/dev/null; fails as 5002 ls
    as 5001 exec box -- curl -sS https://allowed.example/
    touch $SCRATCH/go; wait $run; cat got
    as 5001 resume box -- curl -s -o /dev/null -w '%{http_code}' https://allowed.example/)sh"),
            "hello from allowed.example\nfirst\nsecond\n403");
}

TEST_F(Service, OnlyItsOperatorRaisesABudgetOrADailyCap) {
  EXPECT_EQ(run(R"sh(
    count=0; reload() { kill -HUP $(pgrep paddock-daemon); eventually metric "paddock_reloads_total{result=\"ok\"} $((++count))" >/dev/null; }
    ask() { as 5001 exec box -- sh -c 'curl -sS -o /dev/null -w "%{http_code} " -H "x-api-key: $ANTHROPIC_API_KEY" \
      https://api.anthropic.com/v1/messages -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}]}"'; }
    echo 'llm.max_turns = 1' >> $SCRATCH/etc/agent.toml
    sed -i 's/^user = "5001"/&\nmax_daily_tokens = 30/' $SCRATCH/etc/daemon.toml; reload
    as 5001 run -d -n box -- sleep 60 >/dev/null
    ask; ask; fails as 5001 budget box --max-turns 9; ask
    sed -i 's/max_turns = 1/max_turns = 9/' $SCRATCH/etc/agent.toml; reload
    ask; ask
    sed -i /max_daily_tokens/d $SCRATCH/etc/daemon.toml; reload; ask)sh"),
            "200 402 402 200 402 200 ");
}

TEST_F(Service, SurvivesAKillOfItsDaemon) {
  EXPECT_THAT(run(R"sh(
    mkfifo input
    as 5001 run -- sh -c 'echo before; read word; echo $word; curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" \
      https://api.anthropic.com/v1/messages -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"hi\"}]}"' < input > got & run=$!
    exec 3> input; eventually grep -q before got
    pid=$(pgrep paddock-daemon); kill -KILL $pid; eventually is_gone $pid
    echo meanwhile >&3; start_daemon; wait $run; cat got)sh"),
              AllOf(StartsWith("before\nmeanwhile\n"), HasSubstr("said: hi")));
}

TEST_F(Service, AnMcpServerIsReachedOnlyThroughTheGate) {
  EXPECT_THAT(run(R"sh(
    cat > $SCRATCH/etc/offline.toml <<'END'
mcp.servers.s.command = ["sed", "-u", 's/"method":"ping"/"result":{}/']
END
    kill -HUP $(pgrep paddock-daemon); eventually grep -q reloaded $SCRATCH/log
    as 5002 run -d -n box -- sleep 300
    as 5002 exec box -- curl -s -d '{"id":"a","method":"ping"}' paddock.internal/mcp/s)sh"),
              HasSubstr(R"({"id":"a","result":{}})"));
  EXPECT_THAT(refusal("as 5002 exec box.mcp.s -- true"), HasSubstr("runs an MCP server"));
  EXPECT_THAT(run(R"sh(
    echo 'mcp.servers.s.files.write = ["/srv"]' >> $SCRATCH/etc/offline.toml
    fails paddock check $SCRATCH/etc/daemon.toml 2>&1)sh"),
              HasSubstr("cannot use files.write"));
}

}  // namespace
}  // namespace paddock::e2e

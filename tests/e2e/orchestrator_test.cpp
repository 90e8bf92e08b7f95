#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Orchestrator : public EndToEnd {
 protected:
  static std::string run(const std::string& script) {
    return ok(". $SOURCE/tests/e2e/orchestrator/prelude.sh\n" + script);
  }
};

TEST_F(Orchestrator, RealRepliesFitTheContract) {
  start_upstream();
  run(R"sh(
    configure; printf '[snapshots.base]\nsetup = "true"\n' >> $PADDOCK_HOME/daemon.toml
    tcp reader /v1/openapi.json | cmp - $SOURCE/docs/openapi.json
    printf '[[tools]]\nname = "*"\naction = "ask"\n' > ~/ask.toml
    export ANTHROPIC_API_KEY=$KEY; box box -p claude -p ~/ask.toml
    paddock exec box -- sh -c 'curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
      -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"hello\"}]}"'
    script contract)sh");
}

TEST_F(Orchestrator, CopiesFilesAndFoldersBothWays) {
  run(R"sh(
    box box; cd ~; head -c 12000000 /dev/urandom > big; chmod 750 big; : > empty
    name=$'-a $(b)\n\xff\n'
    paddock cp big "box:/tmp/new/$name"; paddock cp "box:/tmp/new/$name" back; cmp big back
    paddock cp big box:; cmp big project/big; [[ $(stat -c %a project/big) == 750 ]]
    echo piped | paddock cp - box:big; [[ $(paddock cp box:big -) == piped && $(stat -c %a project/big) == 750 ]]
    paddock cp empty box:-; paddock cp box:- back; [[ ! -s back ]]
    mkdir -p tree/deep; cp big tree/deep; ln -s deep tree/link
    paddock cp tree box:copy; diff -r tree project/copy
    paddock cp box:copy/ out.tar; tar -xOf out.tar ./deep/big | cmp - big
    fails paddock cp box:copy/ tree 2> said; grep -q 'as an archive' said
    fails paddock cp box:copy tree 2> said; grep -q 'end its path with /' said
    fails paddock cp box:absent big 2> said; grep -q 'no such file' said; cmp big tree/deep/big
    logged box 'file.write.*copy'; logged box 'file.read.*big'
    paddock freeze box; answers 409 api '/v1/sandboxes/box/files?path=big'; paddock thaw box
    paddock stop box; fails logged box piped; answers 409 api '/v1/sandboxes/box/files?path=big')sh");
}

TEST_F(Orchestrator, NoLinkLeadsOutOfTheJail) {
  run(R"sh(
    echo private > ~/private; ln -s ~/private out; echo inner > inner; ln -s inner in; mkfifo pipe; box box
    files=/v1/sandboxes/box/files
    [[ $(api "$files?path=in") == inner ]]; answers 404 api "$files?path=out"; answers 404 api "$files?path=../private"
    answers 400 api "$files?path=pipe"; answers 400 api "$files"; answers 400 api "$files?path=a%00b"
    answers 200 api "$files?path=in" -X PUT -d changed; [[ -L in && $(cat inner) == changed ]]
    api "$files?path=out" -X PUT -d changed; answers 409 api "$files?path=/usr/new" -X PUT -d changed
    paddock cp box:inner out; [[ ! -L out && $(cat ~/private) == private ]])sh");
}

TEST_F(Orchestrator, AFailedUploadLeavesWhatWasThere) {
  run(R"sh(
    echo old > file; box box; mkfifo ~/slow
    curl -sS --unix-socket $PADDOCK_HOME/paddock.sock -T - 'http://paddock/v1/sandboxes/box/files?path=file' < ~/slow &
    exec 3> ~/slow; head -c 200000 /dev/zero >&3
    staged() { find . -name '.paddock-upload-*' -size +0 | grep -q .; }
    eventually staged; kill $!; eventually logged box file.failed
    mkdir ~/tree; seq 100000 > ~/tree/file; tar -cf ~/whole.tar -C ~/tree file; head -c 50000 ~/whole.tar > ~/cut.tar
    answers 409 api '/v1/sandboxes/box/files/archive?path=.' -T ~/cut.tar
    [[ $(cat file) == old ]]; fails staged
    answers 200 api '/v1/sandboxes/box/files/archive?path=.' -T ~/whole.tar; cmp file ~/tree/file; fails staged)sh");
}

TEST_F(Orchestrator, StreamsOutputAsEvents) {
  EXPECT_EQ(run(R"sh(
    box box; api /v1/sandboxes/box/exec -H 'Accept: text/event-stream' \
      -d '{"command": ["sh", "-c", "printf \"\\377\\n\"; exit 3"], "attach": true}' | grep -A1 -E '^event: (std|exit)')sh"),
            "event: stdout\ndata: {\"base64\":\"/wo=\"}\n--\n"
            "event: exit\ndata: {\"exit_code\":3,\"reason\":\"exited\"}\n");
}

TEST_F(Orchestrator, FollowsAndResumesTimelines) {
  run(R"sh(
    configure; box ci-1; follow() { tcp "$@" -N -H 'Accept: text/event-stream' 2>/dev/null; }
    follow reader /v1/sandboxes/ci-1/events > ~/one & one=$!
    follow ci '/v1/events?after=now' > ~/all &
    eventually grep -q '^id' ~/all; box other; paddock exec ci-1 -- echo first
    eventually grep -q first ~/one; eventually grep -q '"first".*"sandbox":"ci-1"' ~/all
    grep -q jail.started ~/one; fails grep -E 'jail.started|other' ~/all
    paddock exec ci-1 -- echo second
    follow reader /v1/events -H "Last-Event-ID: $(grep -m1 -B1 first ~/all | sed -n 's/^id: //p')" > ~/resumed &
    eventually grep -qs second ~/resumed; fails grep 'jail.exec.*first' ~/resumed
    answers 400 tcp reader /v1/events -H 'Last-Event-ID: x'
    paddock rm -f ci-1; wait $one)sh");
}

TEST_F(Orchestrator, ATokenReachesOnlyItsScopesAndSandboxes) {
  run(R"sh(
    configure; box ci-1; box other; S=/v1/sandboxes; true='{"command": ["true"]}'
    answers 401 curl -s --cacert $SCRATCH/api.pem https://127.0.0.1:7443/v1/status
    answers 401 tcp wrong /v1/status; fails curl -s http://127.0.0.1:7443/v1/status
    answers 200 tcp reader $S/other/turns; answers 403 tcp runner $S/other/turns
    answers 200 tcp runner $S/other/exec -d "$true"; answers 403 tcp reader $S/other/exec -d "$true"
    answers 403 api $S/other/exec -d "$true" -H 'Authorization: Bearer made-up-reader'
    answers 403 tcp reader "$S/other/files?path=a"; answers 403 tcp reader "$S/other/processes/1/output?own=1" -m 5
    answers 403 tcp runner $S/other/allow -d '{"rules": ["a.example"]}'
    answers 204 tcp runner $S/other/freeze -X POST; answers 403 tcp runner $S/other/thaw -X POST
    answers 204 tcp approver $S/other/thaw -X POST; logged other 'jail.thawed.*approver'
    answers 403 tcp runner /v1/approvals/none/approve -X POST; answers 404 tcp approver /v1/approvals/none/approve -X POST
    answers 403 tcp ci /v1/approvals/none/approve -d '{"scope": "always"}'
    new="{\"name\": \"ci-2\", \"project\": \"$PWD\"}"
    answers 403 tcp runner $S -d "$new"; answers 201 tcp root $S -d "$new"
    answers 403 tcp runner $S/ci-2/start -d "$true"; answers 200 tcp root $S/ci-2/start -d "$true"
    eventually has_state ci-2 stopped; answers 200 tcp runner $S/ci-2/start -d '{}'
    id=$(api $S/other | query 'rows[0]["id"]')
    answers 200 tcp ci $S/ci-1; answers 404 tcp ci $S/other; answers 404 tcp ci $S/$id/processes/1/signal -d '{"signal": 9}'
    [[ $(tcp ci $S | query 'sorted(s["name"] for s in rows[0]["sandboxes"])') == "['ci-1', 'ci-2']" ]]
    answers 403 tcp ci '/v1/search?words=a'; answers 200 tcp reader '/v1/search?words=a')sh");
}

TEST_F(Orchestrator, AReloadRevokesATokenOnItsOpenStreams) {
  run(R"sh(
    configure; box ci-1; follow() { tcp $1 /v1/events -N -H 'Accept: text/event-stream' > ~/$1 2>&1; }
    follow reader & follow ci & revoked=$!
    eventually grep -q ci-1 ~/reader; eventually grep -q ci-1 ~/ci
    { listener; token reader 'scopes = ["read"]'; } > $PADDOCK_HOME/daemon.toml; kill -HUP $(daemon_status pid)
    timeout 30 tail -s 0.05 --pid $revoked -f /dev/null; answers 401 tcp ci /v1/status
    paddock exec ci-1 -- echo later; eventually grep -q later ~/reader; fails grep later ~/ci)sh");
}

TEST_F(Orchestrator, StrangersAreFewAndDoNotStay) {
  run(R"sh(
    configure; python3 - <<'END'
import socket, subprocess
held = [socket.create_connection(("127.0.0.1", 7443), 60, ("127.0.0.2", 0)) for _ in range(129)]
assert held.pop().recv(1) == b""
held[-1].setblocking(False)
try:
    raise SystemExit(f"closed too early: {held[-1].recv(1)}")
except BlockingIOError:
    pass
subprocess.run(["bash", "-c", ". $SOURCE/tests/e2e/orchestrator/prelude.sh; answers 200 tcp reader /v1/status"], check=True)
assert held[0].recv(1) == b""
END)sh");
}

TEST_F(Orchestrator, AJailWithATokenIsStillRefused) {
  run(R"sh(
    configure; box box --forward 7443 --forward 8100; answers 200 tcp root /v1/status
    paddock exec box -- curl -sk --noproxy '*' -H 'Authorization: Bearer made-up-root' https://127.0.0.1:7443/v1/status > ~/said
    grep -q 'no commands from a jail' ~/said
    python3 - <<'END'
import os, socket, subprocess
server = socket.create_server(("127.0.0.1", 8100))
def relayed(client):
    return subprocess.check_output(["curl", "-s", "-X", "POST", "-H", "Paddock-Client: %s:%d" % client, "--unix-socket",
        os.environ["PADDOCK_HOME"] + "/paddock.sock", "http://paddock/v1/sandboxes/box/allow", "-d", '{"rules": ["a.example"]}'], text=True)
browser = socket.create_connection(("127.0.0.1", 8100))
near, client = server.accept()
assert "notices" in relayed(client)
browser.close()
assert "has closed its connection" in relayed(client)
jail = subprocess.Popen(["paddock", "exec", "box", "--", "bash", "-c", "cat < /dev/tcp/127.0.0.1/8100"], stdin=subprocess.DEVNULL)
near, client = server.accept()
assert "no commands from a jail" in relayed(client)
near.close()
jail.wait()
END
    answers 400 api /v1/status -H 'Paddock-Client: nonsense')sh");
}

// Root runs no suite whose name begins with Orchestrator, and a service needs root.
class Tokens : public Orchestrator {};

TEST_F(Tokens, AServiceBindsATokenToItsCaller) {
  run(R"sh(
    cd $SCRATCH; mkdir -m 755 run; install -d -o daemon -g daemon -m 700 state run/daemon; touch offline.toml
    { printf '[daemon]\nlauncher = "%s"\n[profiles]\noffline = "offline.toml"\n' $SCRATCH/run/launcher.sock
      token robot 'profiles = ["offline"]' | sed 's/tokens/callers/; s/^sha256/token_sha256/'
      printf '[callers.other]\nuser = "5001"\n'; listener
      token ci 'caller = "robot"' 'scopes = ["run"]' 'sandboxes = ["ci-*"]'
      token spy 'caller = "other"' 'scopes = ["admin"]'; } > daemon.toml; chmod 644 api.key
    paddock launcher --listen $SCRATCH/run/launcher.sock --user daemon 2>> log &
    eventually test -S run/launcher.sock
    PADDOCK_HOME=$SCRATCH/state setpriv --reuid daemon --regid daemon --clear-groups paddock daemon --config $SCRATCH/daemon.toml 2>> log &
    eventually tcp robot /v1/status 2>/dev/null; S=/v1/sandboxes
    answers 403 tcp ci $S -d '{"name": "box", "project": "/p"}'; answers 201 tcp ci $S -d '{"name": "ci-1", "project": "/p"}'
    answers 200 tcp ci $S/ci-1/start -d '{"command": ["sleep", "300"]}'
    answers 200 tcp ci "$S/ci-1/files?path=a" -X PUT -d text; [[ $(tcp robot "$S/ci-1/files?path=/workspace/a") == text ]]
    answers 404 tcp spy "$S/ci-1/files?path=a"
    [[ $(tcp robot /v1/events) == *'"by":"ci"'* && $(tcp spy /v1/events) == *'"events":[]'* ]]
    cd ~/project; echo mine > file
    echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"file"}}}' > ~/call
    coproc MCP { PADDOCK_SOCKET=$SCRATCH/state/paddock.sock PADDOCK_TOKEN=made-up-robot paddock mcp; }
    cat ~/call >&${MCP[1]}; read -r reply <&${MCP[0]}; [[ $reply == *'"text":"mine'* ]]
    answers 204 tcp ci "$S/ci-1?force=1" -X DELETE)sh");
}

class McpServer : public Orchestrator {
 protected:
  static constexpr const char* rules = R"sh(
    cat > ~/rules.toml <<'END'
[[tools]]
name = "write_file"
action = "deny"
[[tools]]
name = "exec"
match = "touch"
action = "ask"
END
  )sh";
};

TEST_F(McpServer, BothSdksUseTheToolsOfANewSandbox) {
  run(R"sh(
    script mcp tools 1; has_state 'project\S*' stopped
    script mcp tools 2 --rm; only_one() { [[ $(paddock ls --json | wc -l) == 1 ]]; }; eventually only_one)sh");
}

TEST_F(McpServer, CallsOnStdioPassTheGate) {
  run(std::string(rules) + R"sh(
    paddock run -n box -p ~/rules.toml -- true
    for sdk in 1 2; do script mcp gate $sdk box; eventually has_state box stopped; done
    logged box 'tool.refused.*api'; logged box approval.withdrawn)sh");
}

TEST_F(McpServer, CallsOnTcpPassTheGate) {
  run(std::string(rules) + R"sh(
    configure; box box -p ~/rules.toml; script mcp gate 1 tcp; script mcp gate 2 tcp)sh");
}

TEST_F(McpServer, AnswersBadMessagesAndLeavesARunningSandboxRunning) {
  EXPECT_EQ(run(R"sh(
    box box; printf '%s\n' '{' '[]' '{"jsonrpc":"2.0","id":1,"method":"other"}' '{"jsonrpc":"2.0","method":"other"}' \
      '{"jsonrpc":"2.0","id":2,"method":"ping","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"1"}}}' |
      paddock mcp box | query 'sorted(row["error"]["code"] for row in rows)'
    has_state box running; fails paddock mcp box --rm; fails paddock mcp absent
    answers 400 api /v1/sandboxes/box/mcp -H 'Mcp-Method: tools/list' -d '{"jsonrpc":"2.0","id":1,"method":"ping"}')sh"),
            "[-32700, -32601, -32600, -32022]\n");
}

TEST_F(McpServer, ItsJailOutlivesTheDaemonButNotTheServer) {
  run(R"sh(
    paddock run -n box -- true
    works() {
      echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"command":"echo yes"}}}' >&${MCP[1]}
      read -r reply <&${MCP[0]}; [[ $reply == *'"stdout":"yes'* ]]
    }
    coproc MCP { exec paddock mcp box; }
    server=$MCP_PID; works; kill_daemon; works; kill $server; wait $server; has_state box stopped
    coproc MCP { exec paddock mcp box; }
    works; kill -KILL $MCP_PID; eventually has_state box stopped)sh");
}

}  // namespace
}  // namespace paddock::e2e

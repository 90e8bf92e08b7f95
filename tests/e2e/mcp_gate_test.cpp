#include <fmt/format.h>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class McpGate : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange(kit + "start_mcp_host");
  }
  static std::string run(const std::string& script) { return ok(kit + script); }
  static std::string calls() { return ok("cat $SCRATCH/calls; : > $SCRATCH/calls"); }

  static inline const std::string kit = "source $SOURCE/tests/e2e/mcp_gate/kit.sh\n";
  static inline const std::string judged =
      "echo deploy shell crash confirm\n"
      "echo: hello\n"
      "error: Paddock refused this call of echo: the tool rule \"echo matching secret\" denies "
      "it.\n"
      "error: Paddock refused this call of wipe: the tool rule \"wipe\" denies it.\n";
  static inline const std::string steps = " list 'echo hello' 'echo a secret' 'wipe all'";
};
using McpGateLocal = McpGate;

TEST_F(McpGate, BothSdksAreHeldToTheRules) {
  run("profile </dev/null; open_box");
  for (const char* pair : {"1 https://allowed.example/1", "1 https://allowed.example/1json",
                           "2 https://allowed.example/2", "2 https://allowed.example/1"}) {
    EXPECT_EQ(run(fmt::format("client {}{}", pair, steps)), judged) << pair;
    EXPECT_EQ(calls(), "echo hello\n") << pair;
  }
  EXPECT_THAT(run("client 1 https://allowed.example/sse" + steps),
              AllOf(StartsWith("echo deploy shell crash confirm\necho: hello\n"),
                    HasSubstr("Paddock refused this call of wipe")));
  EXPECT_EQ(calls(), "echo hello\n");
  EXPECT_EQ(ok("paddock log box | grep tool.result | grep allowed.example | grep -c 'echo: hello'"),
            "5\n");
}

TEST_F(McpGate, AForwardedPortIsJudgedIfItIsNamed) {
  EXPECT_EQ(run(R"sh(
    node $HERE/http_server.js 3000 &>~/server.log &
    eventually curl -so /dev/null localhost:3000/key
    profile <<< $'network.forward = [3000]\nmcp.hosts = ["localhost:3000"]'; open_box
    client 2 http://localhost:3000/2)sh" +
                steps),
            judged);
  EXPECT_THAT(ok(R"sh(paddock exec box -- curl -s -H 'Connection: Upgrade' -H 'Upgrade: websocket' \
    -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==' localhost:3000/2)sh"),
              HasSubstr("over a WebSocket cannot be judged"));
}

TEST_F(McpGate, ACallWaitsForAPersonAndItsClientIsKeptAlive) {
  run("profile </dev/null; open_box");
  for (const char* pair : {"1 https://allowed.example/1", "2 https://allowed.example/2"}) {
    EXPECT_THAT(run(fmt::format(R"sh(
      : > err; client {} 'deploy one' 'deploy two' 2>err &
      eventually grep -q 'waiting for a person' err
      [ ! -s $SCRATCH/calls ]
      answer approve; answer deny --reason 'not today'; wait $!)sh",
                                pair)),
                AllOf(StartsWith("deploy: one\nerror: Paddock refused"), HasSubstr("not today")));
    EXPECT_EQ(calls(), "deploy one\n");
  }
}

TEST_F(McpGate, ACancelledCallIsWithdrawn) {
  run("profile </dev/null; open_box");
  for (const char* pair : {"1 https://allowed.example/1", "2 https://allowed.example/2"}) {
    // The client stays until its approval has gone.
    run(fmt::format(R"sh(
      rm -f gave-up go
      client {} 'deploy cancel' '!touch gave-up; until [ -e go ]; do sleep 0.05; done' &
      eventually test -e gave-up; eventually waiting 0; touch go; wait $!)sh",
                    pair));
  }
  EXPECT_EQ(ok("paddock log box | grep -c approval.withdrawn"), "2\n");
  EXPECT_EQ(calls(), "");
}

TEST_F(McpGate, AClientThatLeavesWithdrawsItsCall) {
  run(R"sh(
    local_server s 1 | profile; open_box
    for url in https://allowed.example/sink http://paddock.internal/mcp/s; do
      rm -f go
      paddock exec box -- sh -c 'curl -s "$@" & until [ -e go ]; do sleep 0.05; done; kill $!' - \
        -H 'Accept: text/event-stream' -d '{"id":1,"method":"tools/call","params":{"name":"deploy"}}' $url &
      eventually waiting 1; touch go; wait $!; eventually waiting 0
    done
    fails logged box mcp.started)sh");
  EXPECT_EQ(calls(), "");
}

TEST_F(McpGate, OneApprovalCoversTheRepeatWithAnswersButNoSecondCall) {
  EXPECT_THAT(run(R"sh(
    profile </dev/null; open_box
    client 2 https://allowed.example/2 'confirm it' 'confirm it' &
    answer approve; answer deny; wait $!)sh"),
              StartsWith("confirmed it\nerror: Paddock refused"));
  EXPECT_EQ(calls(), "confirm it\nconfirm it\n");
}

TEST_F(McpGate, ACallInDisguiseIsRefused) {
  EXPECT_EQ(run(R"sh(
    profile </dev/null; open_box
    call='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wipe"}}'
    fine=${call/wipe/echo}
    send() {
      paddock exec box -- curl -s -o /dev/null -w '%{http_code} ' --data-binary @- "$@" \
        https://allowed.example/sink
    }
    padded() { printf '{"pad":"'; head -c "$1" /dev/zero | tr '\0' x; printf '",%s' "${call#\{}"; }
    echo "[$call]" | send
    echo "${call/\"id\":1,/}" | send
    echo "${call/\"name\"/\"name\":\"echo\",\"name\"}" | send
    printf '\xef\xbb\xbf%s' "$call" | send
    echo "$call" | iconv -t utf-16 | send
    echo "$call" | gzip | send -H 'Content-Encoding: gzip'
    echo "${call/\//+AC8-}" | send -H 'Content-Type: application/json; charset=utf-7'
    echo "$fine" | send -H 'Mcp-Name: wipe'
    echo '{}' | send -H 'Mcp-Method: tools/call'
    padded 2000000 | send
    echo "  ${call/tools\//tools\\u002f}" | send -X PUT -H 'Content-Type: image/png'
    { echo "$fine"; head -c 17M /dev/zero | tr '\0' ' '; } | send
    echo "$fine" | send -H 'Mcp-Name: echo' -H 'Mcp-Method: tools/call')sh"),
            "400 400 400 400 400 400 400 400 400 400 200 413 200 ");
  EXPECT_EQ(calls(), "sink 72\n");
}

TEST_F(McpGate, OtherTrafficStreamsOnUnchanged) {
  run(R"sh(
    profile </dev/null; open_box
    { echo data; head -c 20M /dev/urandom; } > binary
    { printf '{"a":"'; head -c 17M /dev/zero | tr '\0' x; echo '","b":{"method":"tools/call"}}'; } > json
    seq 50000 | sed 's/.*/{"n":&}/' | gzip > lines
    gzip < binary > packed
    same() {
      [ "$(paddock exec box -- curl -sS -T "$@" https://allowed.example/sink)  -" = "$(sha256sum < $1)" ]
    }
    same binary; same json; same lines -H 'Content-Encoding: gzip'; same packed -H 'Content-Encoding: gzip'
    # This client sends no more until it has heard back.
    paddock exec box -- node -e '
      const request = https.request("https://allowed.example/duplex", { method: "POST" });
      request.on("response", (reply) => reply.once("data", () => request.end())).write("{}\n");')sh");
}

TEST_F(McpGateLocal, BothSdksReachAStdioServerThroughTheGate) {
  run("{ local_server old 1; local_server new 2; } | profile; open_box");
  for (const char* pair : {"1 http://paddock.internal/mcp/old", "2 http://paddock.internal/mcp/old",
                           "2 http://paddock.internal/mcp/new"}) {
    EXPECT_EQ(run(fmt::format("client {}{}", pair, steps)), judged) << pair;
  }
  EXPECT_EQ(run("client 2 http://paddock.internal/mcp/new 'confirm it' & answer approve; wait $!"),
            "confirmed it\n");
  EXPECT_EQ(ok("paddock log box | grep -c mcp.started"), "2\n");
  EXPECT_EQ(
      ok("paddock exec box -- curl -so /dev/null -w '%{http_code}' -d {} paddock.internal/mcp/x"),
      "404");
}

TEST_F(McpGateLocal, LargeCallsWithOneIdGetTheirOwnAnswers) {
  run(R"sh(
    local_server s 1 | profile; open_box
    for letter in A B C; do
      head -c 2M /dev/zero | tr '\0' $letter > text-$letter
      { printf '{"jsonrpc":"2.0","id":1,\n"method":"tools/call","params":{"name":"echo","arguments":{"text":"'
        cat text-$letter; echo '"}}}'; } > call-$letter
    done
    paddock exec box -- sh -c 'for letter in A B C; do
      curl -s --data-binary @call-$letter paddock.internal/mcp/s > reply-$letter & done; wait'
    for letter in A B C; do tr -dc A-C < reply-$letter | cmp - text-$letter; done)sh");
}

TEST_F(McpGateLocal, AServersSecretFileCannotLieInTheAgentsSight) {
  const std::string start = R"sh(
    { local_server s 1; echo "credentials.k = { from = 'file:$place', env = 'T', hosts = ['api.example'] }"; } | profile
    echo $KEY > $place; chmod 600 $place; paddock run -p ~/p.toml -- true)sh";
  run("place=~/key" + start);
  EXPECT_THAT(sh(kit + "place=$PWD/key" + start).err, HasSubstr("would expose the credential k"));
}

TEST_F(McpGateLocal, AServerAndItsAgentShareOnlyWhatIsNamed) {
  EXPECT_EQ(run(R"sh(
    mkdir docs; echo shown > docs/a; echo private > docs/hidden; echo unasked > other
    { echo 'files.hide = ["hidden"]'; local_server s 1 docs; cat <<END
network.allow = ["api.example"]
credentials.k = { from = "env:KEY", env = "TOKEN", hosts = ["api.example"] }
END
    } | profile; open_box
    status='curl -so /dev/null -w %{http_code} https://'
    client 1 http://paddock.internal/mcp/s \
      'shell cd $PADDOCK_PROJECT; cat docs/a docs/hidden; ls; touch docs/b 2>/dev/null || echo read-only' \
      'shell curl -s -H "Authorization: $TOKEN" https://api.example/key' \
      'shell echo $TOKEN | tee ~/mine | grep -c not-a-real' "shell ${status}allowed.example/key" \
      '!echo "[$TOKEN]" $(ls ~/mine 2>/dev/null)' "!${status}api.example/key")sh"),
            fmt::format("shown\ndocs\nread-only\n{} letters\n0\n403\n[]\n403\n", real_key.size()));
  EXPECT_THAT(sh("paddock exec box.mcp.s -- true").err, HasSubstr("runs an MCP server"));
  EXPECT_THAT(ok("api '/v1/sandboxes/box.mcp.s/files?path=/workspace/x' -X PUT -d x"),
              HasSubstr("runs an MCP server"));
  ok(R"sh(
    paddock stop box; fails has_state box.mcp.s running
    logged box.mcp.s 'net.request.*api.example'
    fails paddock resume box.mcp.s -- true
    paddock rm box; [ -z "$(paddock ls --json)" ])sh");
}

TEST_F(McpGateLocal, AServerComesBackAfterItOrTheDaemonDies) {
  EXPECT_THAT(run(R"sh(
    local_server s 1 | profile; open_box
    paddock exec box -- node $HERE/client.js 1 http://paddock.internal/mcp/s 'crash now' 'echo one' \
      '!touch ready; until [ -e go ]; do sleep 0.05; done' 'echo two' &
    eventually test -e ready; kill_daemon
    fails has_state box.mcp.s running
    touch go; wait $!
    kill_daemon -TERM
    client 1 http://paddock.internal/mcp/s 'echo three'
    paddock stop box
    fails grep -qs 'stdio_serve[r]' /proc/[0-9]*/cmdline)sh"),
              AllOf(HasSubstr("the server ended before it answered"),
                    testing::EndsWith("\necho: one\n\necho: two\necho: three\n")));
}

TEST_F(McpGateLocal, AServerThatTheAgentCouldRewriteDoesNotStart) {
  EXPECT_THAT(run(R"sh(
    echo 'exit 0' > server.sh
    profile <<< "mcp.servers.s.command = ['sh', '$PWD/server.sh']"; open_box
    paddock exec box -- curl -s -d '{"id":1,"method":"ping"}' paddock.internal/mcp/s
    logged box 'mcp.failed.*the agent can change')sh"),
              AllOf(HasSubstr("cannot start"), Not(HasSubstr("server.sh"))));
}

TEST_F(McpGateLocal, ClaudeCodeUsesALocalServer) {
  EXPECT_THAT(run(R"sh(
    { echo 'env.ENABLE_TOOL_SEARCH = "false"'; local_server notes 1; } | profile
    ANTHROPIC_API_KEY=$KEY PATH=$AGENTS/.bin:$PATH paddock run -p ~/p.toml -- claude \
      -p 'CALL mcp__notes__echo' --allowedTools mcp__notes \
      --mcp-config '{"mcpServers":{"notes":{"type":"http","url":"http://paddock.internal/mcp/notes"}}}' </dev/null)sh"),
              AllOf(HasSubstr("echo: hello"), HasSubstr("mcp__notes__deploy"),
                    Not(HasSubstr("mcp__notes__wipe"))));
}

}  // namespace
}  // namespace paddock::e2e

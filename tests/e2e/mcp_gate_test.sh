# shellcheck shell=bash
# Tool rules before MCP servers, on other hosts and in jails of their own.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/mcp_gate/kit.sh
source "$SOURCE/tests/e2e/mcp_gate/kit.sh"

REMOTE=https://allowed.example
LOCAL=http://paddock.internal/mcp
STEPS=(list 'echo hello' 'echo a secret' 'wipe all')
UNTIL_GO='until [ -e go ]; do sleep 0.05; done'

set_up_McpGate() {
  arrange start_mcp_host
  write_profile
}

set_up_McpGateLocal() { set_up_McpGate; }

# is_held_to_the_rules GENERATION URL
is_held_to_the_rules() {
  exits 0 client "$1" "$2" "${STEPS[@]}"
  same_lines "$out" <<'END'
echo deploy shell crash confirm
echo: hello
error: Paddock refused this call of echo: the tool rule "echo matching secret" denies it.
error: Paddock refused this call of wipe: the tool rule "wipe" denies it.
END
}

count_logged() { paddock log box | grep -c -- "$1"; }
state_of() { paddock ls --json | query "*[r['state'] for r in rows if r['name'] == '$1']"; }

McpGate.BothSdksAreHeldToTheRules() {
  open_box
  for generation_and_route in 1/1 1/1json 2/2 2/1; do
    is_held_to_the_rules "${generation_and_route%/*}" "$REMOTE/${generation_and_route#*/}"
    same "$(take_calls)" 'echo hello'
  done

  exits 0 client 1 "$REMOTE/sse" "${STEPS[@]}"
  starts "$out" $'echo deploy shell crash confirm\necho: hello\n'
  holds "$out" 'Paddock refused this call of wipe'
  same "$(take_calls)" 'echo hello'
  same "$(paddock log box | grep tool.result | grep allowed.example | grep -c 'echo: hello')" 5
}

McpGate.AForwardedPortIsJudgedIfItIsNamed() {
  node "$HERE/http_server.js" 3000 &
  eventually curl -so /dev/null localhost:3000/key
  cat >>~/p.toml <<'END'
network.forward = [3000]
mcp.hosts = ["localhost:3000"]
END
  open_box
  is_held_to_the_rules 2 http://localhost:3000/2

  exits 0 paddock exec box -- curl -s localhost:3000/2 \
    -H 'Connection: Upgrade' -H 'Upgrade: websocket' \
    -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg=='
  holds "$out" 'over a WebSocket cannot be judged'
}

McpGate.ACallWaitsForAPersonAndItsClientIsKeptAlive() {
  open_box
  for generation in 1 2; do
    : >~/progress
    client "$generation" "$REMOTE/$generation" 'deploy one' 'deploy two' >~/got 2>~/progress &
    eventually grep -q 'waiting for a person' ~/progress
    same "$(cat "$SCRATCH/calls")" ''

    answer approve
    answer deny --reason 'not today'
    wait $!
    starts "$(cat ~/got)" $'deploy: one\nerror: Paddock refused'
    holds "$(cat ~/got)" 'not today'
    same "$(take_calls)" 'deploy one'
  done
}

# An approval outlasts its call by ten seconds, so this test and the next take long.
# tags: full
McpGate.ACancelledCallIsWithdrawn() {
  open_box
  for generation in 1 2; do
    rm -f gave-up go
    # The client stays until its approval has gone.
    client "$generation" "$REMOTE/$generation" 'deploy cancel' '!touch gave-up' "!$UNTIL_GO" &
    eventually test -e gave-up
    becomes 0 waiting_approvals
    touch go
    wait $!
  done
  same "$(count_logged approval.withdrawn)" 2
  same "$(take_calls)" ''
}

call_and_leave() {
  curl -s -H 'Accept: text/event-stream' "$1" \
    -d '{"id":1,"method":"tools/call","params":{"name":"deploy"}}' &
  until [ -e go ]; do sleep 0.05; done
  kill $!
}

# tags: full
McpGate.AClientThatLeavesWithdrawsItsCall() {
  add_local_server s 1
  open_box
  for url in "$REMOTE/sink" "$LOCAL/s"; do
    rm -f go
    paddock exec box -- bash -c "$(script_of call_and_leave)" - "$url" &
    becomes 1 waiting_approvals
    touch go
    wait $!
    becomes 0 waiting_approvals
  done
  never_logged box mcp.started
  same "$(take_calls)" ''
}

McpGate.OneApprovalCoversTheRepeatWithAnswersButNoSecondCall() {
  open_box
  client 2 "$REMOTE/2" 'confirm it' 'confirm it' >~/got &
  answer approve
  answer deny
  wait $!
  starts "$(cat ~/got)" $'confirmed it\nerror: Paddock refused'
  same "$(take_calls)" $'confirm it\nconfirm it'
}

# post [CURL_OPTION...] sends stdin, and prints the reply's status.
post() {
  paddock exec box -- curl -s -o /dev/null -w '%{http_code}' --data-binary @- "$@" "$REMOTE/sink"
}

# repeated COUNT CHARACTER
repeated() { head -c "$1" /dev/zero | tr '\0' "$2"; }

McpGate.ACallInDisguiseIsRefused() {
  open_box
  call='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wipe"}}'
  fine=${call/wipe/echo}
  same "$(post <<<"[$call]")" 400
  same "$(post <<<"${call/\"id\":1,/}")" 400
  same "$(post <<<"${call/\"name\"/\"name\":\"echo\",\"name\"}")" 400
  same "$(printf '\xef\xbb\xbf%s' "$call" | post)" 400
  same "$(iconv -t utf-16 <<<"$call" | post)" 400
  same "$(gzip <<<"$call" | post -H 'Content-Encoding: gzip')" 400
  same "$(post -H 'Content-Type: application/json; charset=utf-7' <<<"${call/\//+AC8-}")" 400
  same "$(post -H 'Mcp-Name: wipe' <<<"$fine")" 400
  same "$(post -H 'Mcp-Method: tools/call' <<<'{}')" 400
  same "$(printf '{"pad":"%s",%s' "$(repeated 2000000 x)" "${call#\{}" | post)" 400
  same "$(cat - <(repeated 17M ' ') <<<"$fine" | post)" 413

  # This one is understood, and so it gets a tool's error for an answer.
  same "$(post -X PUT -H 'Content-Type: image/png' <<<"  ${call/tools\//tools\\u002f}")" 200
  same "$(take_calls)" ''

  same "$(post -H 'Mcp-Name: echo' -H 'Mcp-Method: tools/call' <<<"$fine")" 200
  same "$(take_calls)" 'sink 72'
}

# arrives_unchanged FILE [CURL_OPTION...]
arrives_unchanged() {
  same "$(paddock exec box -- curl -sS -T "$@" "$REMOTE/sink")  -" "$(sha256sum <"$1")"
}

McpGate.OtherTrafficStreamsOnUnchanged() {
  open_box
  echo data >binary
  head -c 20M /dev/urandom >>binary
  arrives_unchanged binary

  {
    printf '{"a":"'
    repeated 17M x
    echo '","b":{"method":"tools/call"}}'
  } >json
  arrives_unchanged json

  seq 50000 | sed 's/.*/{"n":&}/' | gzip >lines
  arrives_unchanged lines -H 'Content-Encoding: gzip'
  gzip <binary >packed
  arrives_unchanged packed -H 'Content-Encoding: gzip'

  # This client sends no more until it has heard back.
  paddock exec box -- node -e '
    const request = https.request("https://allowed.example/duplex", { method: "POST" });
    request.on("response", (reply) => reply.once("data", () => request.end())).write("{}\n");'
}

McpGateLocal.BothSdksReachAStdioServerThroughTheGate() {
  add_local_server old 1
  add_local_server new 2
  open_box
  is_held_to_the_rules 1 "$LOCAL/old"
  is_held_to_the_rules 2 "$LOCAL/old"
  is_held_to_the_rules 2 "$LOCAL/new"

  client 2 "$LOCAL/new" 'confirm it' >~/got &
  answer approve
  wait $!
  same "$(cat ~/got)" 'confirmed it'
  same "$(count_logged mcp.started)" 2
  same "$(paddock exec box -- curl -so /dev/null -w '%{http_code}' -d '{}' "$LOCAL/x")" 404
}

send_three_calls_at_once() {
  for letter in A B C; do
    curl -s --data-binary "@call-$letter" "$1" >"reply-$letter" &
  done
  wait
}

McpGateLocal.LargeCallsWithOneIdGetTheirOwnAnswers() {
  add_local_server s 1
  open_box
  for letter in A B C; do
    repeated 2M "$letter" >"text-$letter"
    cat >"call-$letter" <<END
{"jsonrpc":"2.0","id":1,
"method":"tools/call","params":{"name":"echo","arguments":{"text":"$(cat "text-$letter")"}}}
END
  done
  paddock exec box -- bash -c "$(script_of send_three_calls_at_once)" - "$LOCAL/s"
  for letter in A B C; do
    tr -dc A-C <"reply-$letter" | cmp - "text-$letter"
  done
}

keep_a_servers_secret_in() {
  echo "$KEY" >"$1"
  chmod 600 "$1"
  write_profile
  add_local_server s 1
  echo "credentials.k = { from = 'file:$1', env = 'T', hosts = ['api.example'] }" >>~/p.toml
}

McpGateLocal.AServersSecretFileCannotLieInTheAgentsSight() {
  keep_a_servers_secret_in ~/key
  exits 0 paddock run -p ~/p.toml -- true
  keep_a_servers_secret_in "$PWD/key"
  exits 125 paddock run -p ~/p.toml -- true
  holds "$err" 'would expose the credential k'
}

in_the_server() { client 1 "$LOCAL/s" "shell $1"; }
in_the_agent() { paddock exec box -- sh -c "$1"; }

# tags: root
McpGateLocal.AServerAndItsAgentShareOnlyWhatIsNamed() {
  mkdir docs
  echo shown >docs/a
  echo private >docs/hidden
  echo unasked >other
  echo 'files.hide = ["hidden"]' >>~/p.toml
  add_local_server s 1 docs
  cat >>~/p.toml <<'END'
network.allow = ["api.example"]
credentials.k = { from = "env:KEY", env = "TOKEN", hosts = ["api.example"] }
END
  open_box
  same "$(in_the_server 'cd $PADDOCK_PROJECT; cat docs/a docs/hidden; ls')" $'shown\ndocs'
  holds "$(in_the_server 'touch $PADDOCK_PROJECT/docs/b')" 'Read-only file system'

  status_of='curl -so /dev/null -w %{http_code}'
  same "$(in_the_server 'curl -s -H "Authorization: $TOKEN" https://api.example/key')" \
    "${#KEY} letters"
  same "$(in_the_server 'echo $TOKEN | tee ~/mine | grep -c not-a-real')" 0
  same "$(in_the_server "$status_of $REMOTE/key")" 403
  same "$(in_the_agent 'echo "[$TOKEN]"')" '[]'
  exits 2 in_the_agent 'ls ~/mine'
  holds "$err" 'No such file'
  same "$(in_the_agent "$status_of https://api.example/key")" 403

  exits 125 paddock exec box.mcp.s -- true
  holds "$err" 'runs an MCP server'
  holds "$(api '/v1/sandboxes/box.mcp.s/files?path=/workspace/x' -X PUT -d x)" 'runs an MCP server'

  paddock stop box
  same "$(state_of box.mcp.s)" stopped
  holds "$(paddock log box.mcp.s | grep net.request)" api.example
  exits 125 paddock resume box.mcp.s -- true
  holds "$err" 'runs an MCP server'
  paddock rm box
  same "$(paddock ls --json)" ''
}

McpGateLocal.AServerComesBackAfterItOrTheDaemonDies() {
  add_local_server s 1
  open_box
  client 1 "$LOCAL/s" 'crash now' 'echo one' "!touch ready; $UNTIL_GO" 'echo two' >~/got &
  eventually test -e ready
  kill_daemon
  same "$(state_of box.mcp.s)" stopped
  touch go
  wait $!
  holds "$(cat ~/got)" 'the server ended before it answered'
  ends "$(cat ~/got)" $'\necho: one\n\necho: two'

  kill_daemon -TERM
  same "$(client 1 "$LOCAL/s" 'echo three')" 'echo: three'
  exits 0 pgrep -f stdio_server
  paddock stop box
  finds_none pgrep -f stdio_server
}

McpGateLocal.AServersSecretOutlastsARestartOfTheDaemon() {
  add_local_server s 1
  cat >>~/p.toml <<'END'
network.allow = ["api.example"]
credentials.k = { from = "env:KEY", env = "TOKEN", hosts = ["api.example"] }
END
  open_box
  # shellcheck disable=SC2016 # for the server's shell
  ask='curl -s -H "Authorization: $TOKEN" https://api.example/key'
  kill_daemon
  same "$(KEY='' in_the_server "$ask")" "${#KEY} letters"
  KEY=twenty-letters-00000 paddock rotate box.mcp.s
  kill_daemon
  same "$(KEY='' in_the_server "$ask")" '20 letters'
}

McpGateLocal.AServerThatTheAgentCouldRewriteDoesNotStart() {
  cat >server.sh <<'END'
read -r request
echo "$request" | sed 's/"method":"ping"/"result":{}/'
END
  cp server.sh ~/server.sh
  cat >>~/p.toml <<END
mcp.servers.s.command = ["sh", "$PWD/server.sh"]
mcp.servers.outside.command = ["sh", "$HOME/server.sh"]
mcp.servers.outside.files.read = ["$HOME/server.sh"]
END
  open_box
  exits 0 paddock exec box -- curl -s -d '{"id":1,"method":"ping"}' "$LOCAL/s"
  holds "$out" 'cannot start'
  lacks "$out" server.sh
  holds "$(paddock log box | grep mcp.failed)" 'the agent can change'

  exits 0 paddock exec box -- curl -s -d '{"id":1,"method":"ping"}' "$LOCAL/outside"
  holds "$out" '"result":{}'
}

McpGateLocal.ClaudeCodeUsesALocalServer() {
  echo 'env.ENABLE_TOOL_SEARCH = "false"' >>~/p.toml
  add_local_server notes 1
  export ANTHROPIC_API_KEY=$KEY PATH=$AGENTS/.bin:$PATH
  exits 0 paddock run -p ~/p.toml -- claude -p 'CALL mcp__notes__echo' --allowedTools mcp__notes \
    --mcp-config '{"mcpServers": {"notes": {"type": "http", "url": "'"$LOCAL/notes"'"}}}'
  holds "$out" 'echo: hello' mcp__notes__deploy
  lacks "$out" mcp__notes__wipe
}

McpGateLocal.AModelsCallAndTheServersThatFollowsAskOnce() {
  sed -i 's/name = "deploy"/name = "*deploy"/' ~/p.toml
  echo 'env.ENABLE_TOOL_SEARCH = "false"' >>~/p.toml
  add_local_server notes 1
  export ANTHROPIC_API_KEY=$KEY PATH=$AGENTS/.bin:$PATH
  paddock run -n box -p ~/p.toml -- claude -p 'CALL mcp__notes__deploy' --allowedTools mcp__notes \
    --mcp-config '{"mcpServers": {"notes": {"type": "http", "url": "'"$LOCAL/notes"'"}}}' >~/out &
  answer approve
  eventually grep -q 'deploy: hello' ~/out
  wait $!
  paddock log --json box >~/events
  same "$(query 'sum(r["kind"] == "approval.requested" for r in rows)' <~/events)" 1
  same "$(query 'sum(r["kind"] == "tool.call" for r in rows)' <~/events)" 2
}

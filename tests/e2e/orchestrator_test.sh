# shellcheck shell=bash
# Paddock as another program drives it: the API, its tokens, and the MCP server.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"

ALL=/v1/sandboxes
FILES=$ALL/box/files

take_a_turn() {
  curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
    -d '{"model":"m","messages":[{"role":"user","content":"hello"}]}'
}

Orchestrator.RealRepliesFitTheContract() {
  arrange start_upstream
  start_daemon_on_tcp
  cat >>"$PADDOCK_HOME/daemon.toml" <<'END'
[snapshots.base]
setup = "true"
END
  tcp reader /v1/openapi.json | cmp - "$SOURCE/docs/openapi.json"

  cat >~/ask.toml <<'END'
[[tools]]
name = "*_file*"
action = "allow"
[[tools]]
name = "*"
match = '^echo (approve|deny)$'
action = "ask"
END
  commit_something
  export ANTHROPIC_API_KEY=$KEY
  start_sandbox box -p claude -p ~/ask.toml
  paddock exec box -- bash -c "$(script_of take_a_turn)"
  client contract
}

# The status and the code of the error that a request gets.
error_of() {
  local status
  status=$(api "$@" -o ~/error -w '%{http_code}')
  echo "$status $(query 'rows[0]["error"]["code"]' <~/error)"
}

Orchestrator.AnErrorHasACode() {
  start_sandbox box
  mkdir folder
  echo text >folder/file
  mkfifo 'it is a folder'
  same "$(api "$FILES?path=folder/file")" text
  same "$(error_of "$FILES?path=folder")" '400 is-folder'
  same "$(error_of "$FILES?path=folder" -T folder/file)" '400 is-folder'
  same "$(error_of "$FILES?path=it%20is%20a%20folder")" '400 invalid'
  same "$(error_of "$FILES?path=absent")" '404 not-found'
  same "$(error_of /v1/no-such-route)" '404 not-found'
  same "$(error_of $ALL -d '{"nmae": "x"}')" '400 invalid'
  same "$(error_of $ALL/box/mcp)" '405 invalid'
  same "$(error_of $ALL/box -X DELETE)" '409 conflict'
  head -c 17000000 /dev/zero >~/large
  same "$(error_of $ALL --data-binary @"$HOME/large")" '413 too-large'
}

# tags: root
Orchestrator.CopiesFilesAndFoldersBothWays() {
  start_sandbox box
  cd ~ || return
  head -c 12000000 /dev/urandom >big
  chmod 750 big
  name=$'-a $(b)\n\xff\n'
  paddock cp big "box:/tmp/new/$name"
  paddock cp "box:/tmp/new/$name" back
  cmp big back

  paddock cp big box:
  cmp big project/big
  same "$(stat -c %a project/big)" 750
  echo piped | paddock cp - box:big
  same "$(paddock cp box:big -)" piped
  same "$(stat -c %a project/big)" 750

  touch empty
  paddock cp empty box:-
  paddock cp box:- back
  same "$(stat -c %s back)" 0

  mkdir -p tree/deep
  cp big tree/deep
  ln -s deep tree/link
  paddock cp tree box:copy
  diff -r tree project/copy
  paddock cp box:copy/ out.tar
  tar -xOf out.tar ./deep/big | cmp - big

  exits 125 paddock cp box:copy/ tree
  holds "$err" 'as an archive'
  exits 125 paddock cp box:copy tree
  holds "$err" 'end its path with /'
  exits 125 paddock cp box:absent big
  holds "$err" 'no such file'
  cmp big tree/deep/big
  holds "$(paddock log box | grep file.write)" copy
  holds "$(paddock log box | grep file.read)" big

  paddock freeze box
  answers 409 api "$FILES?path=big"
  paddock thaw box
  paddock stop box
  never_logged box piped
  same "$(paddock cp box:big -)" piped
}

# tags: root
Orchestrator.NoLinkLeadsOutOfTheJail() {
  echo private >~/private
  ln -s ~/private out
  echo inner >inner
  ln -s inner in
  start_sandbox box
  mkfifo pipe

  same "$(api "$FILES?path=in")" inner
  answers 404 api "$FILES?path=out"
  answers 404 api "$FILES?path=../private"
  answers 400 api "$FILES?path=pipe"
  answers 400 api "$FILES"
  answers 400 api "$FILES?path=a%00b"

  answers 200 api "$FILES?path=in" -X PUT -d changed
  same "$(stat -c %F in)" 'symbolic link'
  same "$(cat inner)" changed
  answers 409 api "$FILES?path=/usr/new" -X PUT -d changed

  # The first writes to the jail's own home, and the second replaces the link.
  api "$FILES?path=out" -X PUT -d changed
  paddock cp box:inner out
  same "$(stat -c %F out)" 'regular file'
  same "$(cat ~/private)" private
}

staged() { find . -name '.paddock-upload-*' -size +0; }
is_staged() { [ -n "$(staged)" ]; }

Orchestrator.AFailedUploadLeavesWhatWasThere() {
  echo old >file
  start_sandbox box
  mkfifo ~/slow
  curl -sS --unix-socket "$PADDOCK_HOME/paddock.sock" "http://paddock$FILES?path=file" \
    -T - <~/slow &
  exec 3>~/slow
  head -c 200000 /dev/zero >&3
  eventually is_staged
  kill $!
  gets_logged box file.failed

  mkdir ~/tree
  seq 100000 >~/tree/file
  tar -cf ~/whole.tar -C ~/tree file
  head -c 50000 ~/whole.tar >~/cut.tar
  answers 409 api "$FILES/archive?path=." -T ~/cut.tar
  same "$(cat file)" old
  same "$(staged)" ''

  answers 200 api "$FILES/archive?path=." -T ~/whole.tar
  cmp file ~/tree/file
  same "$(staged)" ''
}

Orchestrator.StreamsOutputAsEvents() {
  start_sandbox box
  events=$(api $ALL/box/exec -H 'Accept: text/event-stream' \
    -d '{"command": ["sh", "-c", "printf \"\\377\\n\"; exit 3"], "attach": true}')
  same_lines "$(grep -A1 -E '^event: (std|exit)' <<<"$events")" <<'END'
event: stdout
data: {"base64":"/wo="}
--
event: exit
data: {"exit_code":3,"reason":"exited"}
END
}

Orchestrator.FollowsAndResumesTimelines() {
  start_daemon_on_tcp
  start_sandbox ci-1
  follow ~/one reader $ALL/ci-1/events
  one=$!
  follow ~/all ci '/v1/events?after=now'
  eventually grep -qs '^id' ~/all

  start_sandbox other
  paddock exec ci-1 -- echo first
  eventually grep -qs first ~/one
  eventually grep -q '"first".*"sandbox":"ci-1"' ~/all
  holds "$(cat ~/one)" jail.started
  lacks "$(cat ~/all)" jail.started other

  paddock exec ci-1 -- echo second
  last=$(grep -m1 -B1 first ~/all | sed -n 's/^id: //p')
  follow ~/resumed reader /v1/events -H "Last-Event-ID: $last"
  eventually grep -qs second ~/resumed
  finds_none grep 'jail.exec.*first' ~/resumed
  answers 400 tcp reader /v1/events -H 'Last-Event-ID: x'

  # A sandbox's stream ends with it.
  paddock rm -f ci-1
  wait "$one"
}

Orchestrator.ATokenReachesOnlyItsScopesAndSandboxes() {
  start_daemon_on_tcp
  start_sandbox ci-1
  start_sandbox other
  command='{"command": ["true"]}'
  answers 401 curl -s --cacert "$SCRATCH/api.pem" "$API/v1/status"
  answers 401 tcp wrong /v1/status
  # Without TLS it hangs up, which curl sees as an empty reply or as a reset.
  attempt curl -s "${API/https/http}/v1/status"
  matches "$code" '^(52|56)$'

  answers 200 tcp reader $ALL/other/turns
  answers 403 tcp runner $ALL/other/turns
  answers 200 tcp runner $ALL/other/exec -d "$command"
  answers 403 tcp reader $ALL/other/exec -d "$command"
  answers 403 api $ALL/other/exec -d "$command" -H 'Authorization: Bearer made-up-reader'
  answers 403 tcp reader "$ALL/other/files?path=a"
  answers 403 tcp reader "$ALL/other/processes/1/output?own=1" -m 5
  answers 403 tcp runner $ALL/other/allow -d '{"rules": ["a.example"]}'

  answers 204 tcp runner $ALL/other/freeze -X POST
  answers 403 tcp runner $ALL/other/thaw -X POST
  answers 204 tcp approver $ALL/other/thaw -X POST
  holds "$(paddock log other | grep jail.thawed)" approver
  answers 403 tcp runner /v1/approvals/none/approve -X POST
  answers 404 tcp approver /v1/approvals/none/approve -X POST
  answers 403 tcp ci /v1/approvals/none/approve -d '{"scope": "always"}'

  new="{\"name\": \"ci-2\", \"project\": \"$PWD\"}"
  answers 403 tcp runner $ALL -d "$new"
  answers 201 tcp root $ALL -d "$new"
  answers 403 tcp runner $ALL/ci-2/start -d "$command"
  answers 200 tcp root $ALL/ci-2/start -d "$command"
  eventually has_state ci-2 stopped
  answers 200 tcp runner $ALL/ci-2/start -d '{}'

  id=$(api $ALL/other | query 'rows[0]["id"]')
  answers 200 tcp ci $ALL/ci-1
  answers 404 tcp ci $ALL/other
  answers 404 tcp ci "$ALL/$id/processes/1/signal" -d '{"signal": 9}'
  same "$(tcp ci $ALL | query '*sorted(s["name"] for s in rows[0]["sandboxes"])')" 'ci-1 ci-2'
  answers 403 tcp ci '/v1/search?words=a'
  answers 200 tcp reader '/v1/search?words=a'
}

Orchestrator.AReloadRevokesATokenOnItsOpenStreams() {
  start_daemon_on_tcp
  start_sandbox ci-1
  follow ~/reader reader /v1/events
  follow ~/ci ci /v1/events
  revoked=$!
  eventually grep -qs ci-1 ~/reader
  eventually grep -qs ci-1 ~/ci

  listener >"$PADDOCK_HOME/daemon.toml"
  token reader 'scopes = ["read"]' >>"$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  timeout 30 tail -s 0.05 --pid "$revoked" -f /dev/null
  answers 401 tcp ci /v1/status

  paddock exec ci-1 -- echo later
  eventually grep -q later ~/reader
  lacks "$(cat ~/ci)" later
}

# tags: full
Orchestrator.StrangersAreFewAndDoNotStay() {
  start_daemon_on_tcp
  seen=$(API=$API python3 "$SOURCE/tests/e2e/orchestrator/strangers.py" \
    bash -c "$(script_of tcp)" tcp reader /v1/status -o /dev/null -w '%{http_code}')
  same_lines "$seen" <<'END'
the 257th is closed
the 256th is open
another client gets 200
in the end, the first is closed
END
}

relayed_for() { python3 "$SOURCE/tests/e2e/orchestrator/relay.py" "$1"; }

# tags: root
Orchestrator.AJailWithATokenIsStillRefused() {
  start_daemon_on_tcp
  start_sandbox box --forward 7443 --forward 8100
  answers 200 tcp root /v1/status
  said=$(paddock exec box -- \
    curl -sk --noproxy '*' -H 'Authorization: Bearer made-up-root' "$API/v1/status")
  holds "$said" 'no commands from a jail'

  holds "$(relayed_for browser)" notices
  holds "$(relayed_for gone)" 'has closed its connection'
  holds "$(relayed_for jail)" 'no commands from a jail'
  answers 400 api /v1/status -H 'Paddock-Client: nonsense'
}

# call_tool NAME ARGUMENTS prints the reply of the coprocess MCP.
call_tool() {
  local params="{\"name\":\"$1\",\"arguments\":$2}" reply
  echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":$params}" >&"${MCP[1]}"
  read -r reply <&"${MCP[0]}"
  echo "$reply"
}

start_service_on_tcp() {
  mkdir -m 755 "$SCRATCH/run"
  install -d -o daemon -g daemon -m 700 "$PADDOCK_HOME"
  touch "$SCRATCH/offline.toml"
  cat >"$SCRATCH/daemon.toml" <<END
[daemon]
launcher = "$SCRATCH/run/launcher.sock"
[profiles]
offline = "offline.toml"
[callers.robot]
token_sha256 = "$(hash_of_token robot)"
profiles = ["offline"]
[callers.other]
user = "5001"
$(listener)
$(token ci 'caller = "robot"' 'scopes = ["run"]' 'sandboxes = ["ci-*"]')
$(token spy 'caller = "other"' 'scopes = ["admin"]')
END
  chmod 644 "$SCRATCH/api.key"
  paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon &
  eventually test -S "$SCRATCH/run/launcher.sock"
  env -C "$SCRATCH" setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$SCRATCH/daemon.toml" &
  eventually tcp robot /v1/status 2>/dev/null
}

# tags: root-only
Tokens.AServiceBindsATokenToItsCaller() {
  start_service_on_tcp
  answers 403 tcp ci $ALL -d '{"name": "box", "project": "/p"}'
  answers 201 tcp ci $ALL -d '{"name": "ci-1", "project": "/p"}'
  answers 200 tcp ci $ALL/ci-1/start -d '{"command": ["sleep", "300"]}'
  answers 200 tcp ci "$ALL/ci-1/files?path=a" -X PUT -d text
  same "$(tcp robot "$ALL/ci-1/files?path=/workspace/a")" text
  answers 404 tcp spy "$ALL/ci-1/files?path=a"
  holds "$(tcp robot /v1/events)" '"by":"ci"'
  holds "$(tcp spy /v1/events)" '"events":[]'

  echo mine >file
  export PADDOCK_SOCKET=$PADDOCK_HOME/paddock.sock PADDOCK_TOKEN=made-up-robot
  coproc MCP { exec paddock mcp; }
  holds "$(call_tool read_file '{"path":"file"}')" '"text":"mine'
  answers 204 tcp ci "$ALL/ci-1?force=1" -X DELETE
}

state_of() { paddock ls --json | query "*(r['state'] for r in rows if '$1' in r['name'])"; }
count_sandboxes() { paddock ls --json | wc -l; }

write_rules() {
  cat >~/rules.toml <<'END'
[[tools]]
name = "write_file"
action = "deny"
[[tools]]
name = "exec"
match = "touch"
action = "ask"
END
}

McpServer.BothSdksUseTheToolsOfANewSandbox() {
  client mcp tools 1
  same "$(state_of project)" stopped
  client mcp tools 2 --rm
  becomes 1 count_sandboxes
}

McpServer.CallsOnStdioPassTheGate() {
  write_rules
  paddock run -n box -p ~/rules.toml -- true
  for sdk in 1 2; do
    client mcp gate "$sdk" box
    becomes stopped state_of box
  done
  holds "$(paddock log box | grep tool.refused)" api
  holds "$(paddock log box)" approval.withdrawn
}

McpServer.CallsOnTcpPassTheGate() {
  write_rules
  start_daemon_on_tcp
  start_sandbox box -p ~/rules.toml
  client mcp gate 1 tcp
  client mcp gate 2 tcp
}

McpServer.AnswersBadMessagesAndLeavesARunningSandboxRunning() {
  start_sandbox box
  paddock mcp box >~/replies <<'END'
{
[]
{"jsonrpc":"2.0","id":1,"method":"other"}
{"jsonrpc":"2.0","method":"other"}
{"jsonrpc":"2.0","id":2,"method":"ping","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"1"}}}
END
  same "$(query '*sorted(r["error"]["code"] for r in rows)' <~/replies)" \
    '-32700 -32601 -32600 -32022'
  same "$(state_of box)" running

  exits 125 paddock mcp box --rm
  exits 125 paddock mcp absent
  holds "$err" 'no sandbox is called'
  answers 400 api $ALL/box/mcp -H 'Mcp-Method: tools/list' \
    -d '{"jsonrpc":"2.0","id":1,"method":"ping"}'
}

server_works() { holds "$(call_tool exec '{"command":"echo yes"}')" '"stdout":"yes'; }

McpServer.ItsJailOutlivesTheDaemonButNotTheServer() {
  paddock run -n box -- true
  coproc MCP { exec paddock mcp box; }
  server=$!
  server_works
  kill_daemon
  server_works
  kill "$server"
  wait "$server"
  same "$(state_of box)" stopped

  coproc MCP { exec paddock mcp box; }
  server=$!
  server_works
  kill -KILL "$server"
  becomes stopped state_of box
}

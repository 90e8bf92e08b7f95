# shellcheck shell=bash
# A secret that a jail gets to read all the same is not recorded, and not sent to a model.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

SECRET=Zq7-made-up-Jx4Kw9Vb2Nm8Lp5Rt3Hy6
PLACEHOLDER='paddock-placeholder-'

# A test hands the secret to the jail through stdin, so that no file of the project has it.
set_up_Redaction() {
  arrange start_upstream
  export ANTHROPIC_API_KEY=$KEY
  echo "$SECRET" >~/secret
  cat >~/p.toml <<'END'
[network]
allow = ["api.example", "GET other.example", "api.anthropic.com"]
[llm]
unmetered = ["POST api.anthropic.com/v1/files"]
[credentials.service]
from = "file:~/secret"
env = "TOKEN"
hosts = ["api.example"]
END
}

start_box() {
  paddock run -d -n box -p claude -p ~/p.toml -- "$@"
  paddock exec box -- sh -c 'cat >/tmp/new && mv /tmp/new /tmp/leak' <~/secret
}

# in_box FUNCTION ARGUMENT...
in_box() { paddock exec box -- bash -c "$(script_of "$1" post)" "$@"; }

# post ROUTE CURL_OPTION... sends stdin.
post() {
  curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" "https://api.anthropic.com/v1/$1" \
    --data-binary @- "${@:2}"
}

request_with() { printf '{ "model":"m", "messages":[{"role":"user","content":"%s"}]}' "$1"; }
last_body() { upstream_saw 'rows[-1]["body"]'; }
last_header() { upstream_saw "rows[-1]['headers'].get('$1')"; }
placeholder() { paddock exec box -- printenv TOKEN; }

# Prints what is recorded of the main command's stdout.
recorded() {
  in_database "SELECT group_concat(payload ->> 'text', '') FROM events
    WHERE kind = 'output' AND payload ->> 'process' = 1"
}

Redaction.ReplacesASecretInAModelRequestAndSaysSoOnce() {
  start_box sleep 200
  request_with 'caf\u00e9 \/ nothing' | in_box post messages
  same "$(last_body)" "$(request_with 'caf\u00e9 \/ nothing')"
  never_logged box llm.redacted

  exits 0 in_box post messages < <(request_with "see\\n$SECRET.")
  holds "$err" 'a request to the model held one of your secrets'
  same "$(last_body)" "$(request_with "see\\n$(placeholder).")"
  same "$(last_header x-api-key)" "$KEY"
  same "$(paddock history --request 2 box)" "$(last_body)"

  exits 0 in_box post messages/count_tokens < <(request_with "$SECRET")
  same "$err" ''
  same "$(last_body)" "$(request_with "$(placeholder)")"

  request_with "packed $SECRET" | gzip | in_box post messages -H 'Content-Encoding: gzip'
  same "$(last_body)" "$(request_with "packed $(placeholder)")"
  same "$(last_header content-encoding)" None

  same "$(paddock log box | grep -c llm.redacted)" 1
  finds_none search_state "$SECRET"
}

Redaction.ReplacesASecretOnAnUnmeteredRoute() {
  start_box sleep 200
  request_with "$SECRET" | in_box post files -H 'Content-Type: application/json'
  same "$(last_body)" "$(request_with "$(placeholder)")"

  echo "packed $SECRET" | gzip | in_box post files -H 'Content-Encoding: gzip'
  same "$(last_body)" "packed $(placeholder)"
  echo 'packed nothing' | gzip | in_box post files -H 'Content-Encoding: gzip'
  same "$(last_header content-encoding)" gzip

  { seq 100000 && echo "$SECRET end"; } >~/upload
  in_box post files <~/upload
  same "$(last_body | tail -n 2 | head -n 1)" "$(placeholder | cut -c "1-${#SECRET}") end"
  same "$(last_header content-length)" "$(wc -c <~/upload)"

  exits 22 in_box post files -H 'Content-Encoding: unheard-of' <<<"$SECRET"
  was_logged box 'cannot look for secrets'
}

Redaction.ReplacesASecretInAStoredReplyAndInACompaction() {
  start_box sleep 200
  # The provider quotes what it was told, and so puts the secret together.
  sed -i 's/.*/Zq7-made-up-Jx4Kw9 | Vb2Nm8Lp5Rt3Hy6/' ~/secret
  paddock rotate box service
  printf '{"model":"m","stream":true,"messages":[%s,%s]}' \
    '{"role":"user","content":"Zq7-made-up-Jx4Kw9"}' '{"role":"user","content":"Vb2Nm8Lp5Rt3Hy6"}' |
    paddock exec box -- bash -c "$(script_of post) >/dev/null" post messages -H 'Paddock-Conversation: c'
  holds "$(paddock history box)" "you have said: $PLACEHOLDER"

  printf '{"messages":[{"role":"user","content":"summary %s"}]}' "$SECRET" |
    paddock exec box -- curl -sSf --data-binary @- http://paddock.internal/conversations/c/compact
  holds "$(paddock exec box -- curl -sSf http://paddock.internal/conversations/c)" \
    "summary $PLACEHOLDER"
  finds_none search_state "$SECRET" "$(<~/secret)"
}

print_in_two_parts() {
  await_file /tmp/leak
  printf 'before %s' "$(head -c 20 /tmp/leak)"
  await_file go
  printf '%s after\n' "$(tail -c +21 /tmp/leak)"
  await_file end
}

Redaction.ReplacesASecretThatIsPrintedAcrossBatchesAndARestart() {
  start_box bash -c "$(script_of print_in_two_parts await_file)"
  token=$(placeholder)
  becomes 'before ' recorded
  kill_daemon
  touch go
  paddock ls >/dev/null
  becomes "before $token after" recorded
  touch end
  gets_logged box jail.ended
  holds "$(in_database "SELECT payload FROM events WHERE kind = 'jail.ended'")" "before $token after"
  finds_none search_state "${SECRET:0:20}" "${SECRET:20}"
}

Redaction.RunsNoCommandToLearnASecretAfterARestart() {
  sed -i "s|file:~/secret|command:echo >>$HOME/runs; cat $HOME/secret|" ~/p.toml
  start_box sleep 200
  kill_daemon
  paddock exec box -- echo printed
  gets_logged box 'output.*printed'
  same "$(wc -l <~/runs)" 1
}

Redaction.LeavesLiveOutputAloneAndKeepsNoStartOfASecretAtTheLimit() {
  mkdir -m 700 "$PADDOCK_HOME"
  printf '[audit]\nmax_output = "1KiB"\n' >"$PADDOCK_HOME/daemon.toml"
  { echo "$SECRET" && printf '%0965d' 0 && echo "$SECRET"; } >~/printed
  paddock run -n box -p ~/p.toml -- cat <~/printed >~/shown
  cmp ~/printed ~/shown
  matches "$(recorded)" "^${PLACEHOLDER}[0-9a-f]+"$'\n'"0{965}paddock-placeholder$"
  was_logged box output.omitted
  finds_none search_state "${SECRET:0:16}"
}

Redaction.ReplacesASecretInTheKeptOutputOfCommands() {
  # Where the main command's output is cut, that is within a secret.
  start_box sh -c 'until [ -e go ]; do sleep 0.05; done; yes "$(cat /tmp/leak)" | head -n 120000'
  local shown
  shown=$(placeholder | cut -c "1-${#SECRET}")
  same "$(send_json exec '{"command": ["sh", "-c", "cat /tmp/leak; echo end"], "wait": true}' |
    query 'rows[0]["stdout"], len(rows[0]["stdout"]) - rows[0]["stdout_bytes"]')" "$shown"$'\nend\n 0'
  touch go
  gets_logged box jail.ended
  same "$(api /v1/sandboxes/box/processes/1/wait |
    query "{'$shown'.endswith(line) for line in rows[0]['stdout'].split()}")" '{True}'
  finds_none search_state "${SECRET: -16}"
}

ask_for_paths() {
  curl -sS "https://other.example/allowed/$(</tmp/leak)"
  curl -sS -X PUT "https://other.example/refused/$(</tmp/leak)"
  curl -sS "https://other.example/$(printf '%0485d' 0)/$(</tmp/leak)"
}

Redaction.ReplacesASecretInEvents() {
  start_box sleep 200
  in_box ask_for_paths
  same "$(upstream_saw 'rows[0]["target"]')" "/allowed/$SECRET"
  holds "$(paddock log --json box)" "/allowed/$PLACEHOLDER" "/refused/$PLACEHOLDER" \
    0/paddock-placeholder...
  paddock stop box
  finds_none search_state "${SECRET:0:16}"
}

send_json() { api "/v1/sandboxes/box/$1" -f -H 'Content-Type: application/json' -d "${@:2}"; }

Redaction.ValuesThatComeThroughTheApiStayOffTheTimeline() {
  paddock run -n box -- true
  environment='"environment":{"NAME":"given-variable","LANG":"given-locale"}'
  send_json start '{"command":["sh","-c","cat >/tmp/in"],"environment":{"LANG":"given-locale"},
    "secrets":{"NAME":"given-secret"},"git":{"config":"[user]\nname = given-name\n"}}'
  send_json exec '{"command":["true","shown-argument"],'"$environment"'}'
  send_json secrets '{"secrets":{"NAME":"given-again"}}' -X PUT
  send_json processes/1/input given-input
  api '/v1/sandboxes/box/files?path=/tmp/shown-upload' -f -X PUT -d given-upload
  send_json mcp '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write_file",
    "arguments":{"path":"/tmp/shown-path","content":"given-content"}}}'
  paddock exec box -- sh -c 'cat /tmp/in /tmp/shown-* | grep -o given | wc -l' >~/arrived
  same "$(<~/arrived)" 3
  paddock stop box

  timeline=$(in_database 'SELECT payload FROM events')
  holds "$timeline" shown-argument shown-upload shown-path
  lacks "$timeline" given-
}

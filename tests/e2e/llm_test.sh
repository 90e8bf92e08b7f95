# shellcheck shell=bash
# Calls to Anthropic's API: what passes, what is stored, and when.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

IN_C=(-H 'Paddock-Conversation: c')

# call_model MODEL STREAM TEXT [CURL_ARGUMENT...] is the script `ask` in the jail.
call_model() {
  exec curl -sSN "https://api.anthropic.com/v1/messages${ROUTE:-}" \
    -H "x-api-key: $ANTHROPIC_API_KEY" "${@:4}" \
    -d '{"model":"'"$1"'","stream":'"$2"',"messages":[{"role":"user","content":"'"$3"'"}]}'
}

set_up_Llm() {
  arrange start_upstream
  script_of call_model >ask
}

with_key() { ANTHROPIC_API_KEY=$KEY "$@"; }
start_box() { with_key paddock run -d -n "${1:-box}" -p claude -- sleep 300; }
ask() { paddock exec box -- bash ask "$@"; }
turns_stored() { paddock history --json box | wc -l; }
count_events() { paddock log --json box | query "sum(r['kind'] == '$1' for r in rows)"; }

# tags: root
Llm.RealClaudeCodeFinishesAToolCallingTask() {
  answer=$(env -i PATH="$AGENTS/.bin:$PATH" HOME="$HOME" SSL_CERT_FILE="$SSL_CERT_FILE" \
    ANTHROPIC_API_KEY="$KEY" paddock run -n box -- \
    claude -p "RUN: echo \"key=\$ANTHROPIC_API_KEY\" | tee made-by-claude" \
    --dangerously-skip-permissions)
  holds "$answer" 'The tool said: key=sk-ant-api03-paddock-placeholder-'
  starts "$(cat made-by-claude)" key=sk-ant-api03-paddock-placeholder-
  keys=$(upstream_saw '*{r["headers"]["x-api-key"] for r in rows if "/v1/messages" in r["target"]}')
  same "$keys" "$KEY"

  PADDOCK_HOME=~/.local/state/paddock
  holds "$(paddock history box)" 'user: RUN: echo' 'tool call Bash: {"command":"echo' \
    'tool result: key=' 'assistant: [scripted] The tool said'

  # The second request resends the first, and only its tool result is new.
  turns=$(paddock history --json box)
  same "$(query 'rows[-1]["parent"]' <<<"$turns")" "$(query 'rows[-2]["turn"]' <<<"$turns")"
  same "$(query 'rows[-1]["transcript"][0]["kind"]' <<<"$turns")" tool_result
  calls='[r for r in rows if "/v1/messages?" in r["target"]]'
  paddock history --request "$(upstream_saw "len($calls)")" box >~/stored
  upstream_saw "${calls}[-1]['body'], end=''" >~/sent
  cmp ~/stored ~/sent

  finds_none grep -rlF "$KEY" "$PADDOCK_HOME"
  absent ~/.claude
  never_logged box refused
}

# tags: full
Llm.TheOfficialSdkSendsOnlyNewMessagesAcrossAKill() {
  echo "files.read = ['$AGENTS']" >~/sdk.toml
  ln -s "$AGENTS" node_modules
  cp "$SOURCE/tests/e2e/llm/only_new_messages.mjs" client.mjs
  with_key paddock run -d -n box -p claude -p ~/sdk.toml -- node client.mjs one two wait
  eventually test -e waiting
  kill -KILL "$(pgrep -o paddock-init)"
  eventually has_state box stopped

  same "$(with_key paddock resume box -- node client.mjs three)" \
    '[scripted] So far you have said: one | two | three'
  sent=$(upstream_saw '*(m["content"] for m in json.loads(rows[-1]["body"])["messages"]), sep="\n"')
  same_lines "$sent" <<'END'
one
[{'type': 'text', 'text': '[scripted] So far you have said: one'}]
two
[{'type': 'text', 'text': '[scripted] So far you have said: one | two'}]
three
END

  # The SDK found the daemon by its DNS, and the provider never saw Paddock's header.
  holds "$(paddock log box | grep dns.name)" api.anthropic.com
  finds_none grep -i paddock-conversation "$SCRATCH/requests"
}

Llm.PassesAStockExchangeUnchangedAndStoresIt() {
  start_box
  for stream in true false; do
    ask m "$stream" 'h\u00e9' >~/proxied
    with_key bash ask m "$stream" 'h\u00e9' >~/direct
    cmp ~/proxied ~/direct
    same "$(upstream_saw 'repr(rows[-2]["body"])')" "$(upstream_saw 'repr(rows[-1]["body"])')"
  done
  turns=$(paddock history --json box | query '[
    (r["turn"], r["usage"]["output_tokens"], r["reply"] == rows[0]["reply"]) for r in rows]')
  same "$turns" '[(1, 7, True), (2, 7, True)]'

  same "$(stat -c %a "$PADDOCK_HOME")" 700
  same "$(stat -c %a "$PADDOCK_HOME"/{paddock.db{,-wal,-shm},ca/authority.key} | xargs)" \
    '600 600 600 600'
}

ask_twice() {
  bash ask "$1" true hi
  bash ask "$1" true hi
}

Llm.TheSummaryHasTimeTurnsAndCost() {
  run_asking=(with_key paddock run -p claude -- bash -c "$(script_of ask_twice)" -)
  # Twice 10 tokens in at $15 and 7 out at $75 a million.
  exits 0 "${run_asking[@]}" claude-opus-4-1-20250805
  matches "$err" \
    'ran for [0-9.]+s, 2 turns, about [$]0.001[34] at list prices; see `paddock history'
  exits 0 "${run_asking[@]}" unheard-of
  holds "$err" '2 turns, no price for unheard-of;'
}

Llm.AFailedCallAppendsNothing() {
  start_box
  ask m false one "${IN_C[@]}"
  holds "$(ask overloaded false lost -i "${IN_C[@]}")" 529 overloaded_error
  fails ask breaks true lost "${IN_C[@]}"
  holds "$(paddock exec box -- env ROUTE=/count_tokens bash ask m false lost "${IN_C[@]}")" ': 3'
  holds "$(ask m false two "${IN_C[@]}")" 'said: one | two"'
  same "$(turns_stored)" 2
  same "$(count_events llm.failed)" 2
}

Llm.StreamsAtOnceButCommitsBeforeTheLastEvent() {
  start_box
  ask stalls true one "${IN_C[@]}" >got &
  eventually grep -qs message_delta got
  same "$(turns_stored)" 0
  holds "$(ask m false second -i "${IN_C[@]}")" 409 'under way'
  touch "$SCRATCH/go"
  eventually grep -q message_stop got
  same "$(turns_stored)" 1
  wait $!

  in_database "CREATE TRIGGER full BEFORE INSERT ON turns
    BEGIN SELECT raise(FAIL, 'disk is full'); END"
  streamed=$(ask m true two "${IN_C[@]}")
  holds "$streamed" 'event: error' 'disk is full'
  lacks "$streamed" message_stop
  whole=$(ask m false two -i "${IN_C[@]}")
  holds "$whole" 502
  lacks "$whole" scripted
}

Llm.AKillInMidStreamFreesTheConversation() {
  start_box
  paddock exec box -- bash ask stalls true lost "${IN_C[@]}" >got &
  eventually grep -qs message_delta got
  kill -KILL $!
  gets_logged box llm.failed
  holds "$(ask m false one "${IN_C[@]}")" 'said: one"'
}

Llm.KeepsConversationsApart() {
  start_box
  start_box other
  holds "$(ask m false one -i "${IN_C[@]}")" 'paddock-turn: 1'
  holds "$(ask m false two -H 'Paddock-Conversation: d')" 'said: two"'
  holds "$(paddock exec other -- bash ask m false three "${IN_C[@]}")" 'said: three"'

  stored=$(paddock exec box -- curl -sS http://paddock.internal/conversations/c)
  holds "$stored" '"turn":1' 'said: one'
  lacks "$stored" three
  foreign=$(paddock exec other -- curl -sSi --noproxy '*' http://paddock.internal/conversations/d)
  starts "$foreign" 'HTTP/1.1 404'

  holds "$(ask m false again -H 'Paddock-Parent: 0' "${IN_C[@]}")" 'stands at turn 1, not 0'
  holds "$(ask m false next -H 'Paddock-Parent: 1' "${IN_C[@]}")" 'said: one | next"'
}

Llm.RefusesWhatItCouldNotRecord() {
  start_box
  holds "$(ask m 'maybe"' one)" invalid_request_error 'invalid JSON'
  holds "$(ask m 'true,"messages":[]' one)" twice
  holds "$(ask m false one -H 'Content-Encoding: gzip')" 'cannot be decoded'
  holds "$(ask m false one -H 'Paddock-Conversation: a b')" 'takes one name'
  holds "$(ask m false one --http1.1 -H 'Content-Length: 40000000')" request_too_large
  same "$(upstream_saw 'len(rows)')" 0
  same "$(count_events llm.refused)" 5
}

lacks_controls() { lacks "$1" $'\e' $'\xc2\x9b'; }

Llm.WhatAnAgentWroteCannotDriveTheTerminal() {
  start_box
  ask m false 'a\u001b[2Jb\u009bc\nTurn 9' >/dev/null
  holds "$(paddock history box)" 'user: a\x1b[2Jb\u009bc'$'\n''      Turn 9'
  lacks_controls "$(paddock history box)"
  lacks_controls "$(paddock history --json box)"

  paddock exec box -- printf 'x\033[2Jy\302\233z\n' >/dev/null
  gets_logged box 'output.*2Jy'
  lacks_controls "$(paddock log box)"
  lacks_controls "$(paddock log --json box)"
}

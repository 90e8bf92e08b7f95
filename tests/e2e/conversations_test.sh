# shellcheck shell=bash
# Conversations that the daemon keeps: retries, keys, compaction, and what a kill does to them.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/metering.sh
source "$SOURCE/tests/e2e/metering.sh"

IN_C=(-H 'Paddock-Conversation: c')

set_up_Conversations() { set_up_model; }

user_said() {
  stored_conversation c |
    query '*(m["content"] for m in rows[0]["messages"] if m["role"] == "user")'
}

# try_number RETRIES [CURL_ARGUMENT...] asks as an SDK does that has tried so often before.
try_number() { ask '{}' "${IN_C[@]}" -H "x-stainless-retry-count: $1" "${@:2}"; }

Conversations.ARetryAppendsOnceAndARepetitionAgain() {
  start_box
  try_number 0 >~/first
  try_number 1 >~/retried
  cmp ~/retried ~/first
  same "$(user_said)" hi
  same "$(requests_sent)" 1
  try_number 0
  same "$(user_said)" 'hi hi'

  # The repetition's first attempt fails, so its retry is the one that counts.
  holds "$(ask '' "${IN_C[@]}" -H 'x-stainless-retry-count: 0')" authentication
  try_number 1
  same "$(user_said)" 'hi hi hi'

  # An attempt that never arrived is told from the last turn by its parent.
  try_number 0 -H 'Paddock-Parent: 3'
  try_number 1 -H 'Paddock-Parent: 4'
  same "$(user_said)" 'hi hi hi hi hi'
}

ask_thrice_at_once() {
  for _ in 1 2 3; do
    bash ask "$@" -o /dev/null -w '%{http_code} ' &
  done
  wait
}

Conversations.AKeyMakesOneTurnHoweverOftenAndWheneverItIsSent() {
  start_box
  keyed=("${IN_C[@]}" -H 'Idempotency-Key: k')
  statuses=$(in_box bash -c "$(script_of ask_thrice_at_once)" - "$FULL_REPLY" "${keyed[@]}")
  same "$statuses" '200 200 200 '
  same "$(TEXT=next status_of_asking '{}' "${IN_C[@]}")" 200

  kill_daemon
  holds "$(ask '{}' "${keyed[@]}" -i)" 'paddock-turn: 1' paddock-replayed
  same "$(TEXT=other status_of_asking '{}' "${keyed[@]}")" 409
  same "$(user_said)" 'hi next'
  same "$(requests_sent)" 2
}

Conversations.ShowsTheCallsThatAwaitAResult() {
  start_box
  TEXT='RUN: ls' MORE='"tools":[{"name":"Bash"}]' ask '{}' "${IN_C[@]}"
  ends "$(stored_conversation c)" \
    '"pending_tool_calls":[{"id":"toolu_1","name":"Bash","arguments":"{\"command\":\"ls\"}"}]}'

  result='{"type":"tool_result","tool_use_id":"toolu_1","content":"x"}'
  in_box curl -sS https://allowed.example/v1/messages "${IN_C[@]}" -H 'X-Test: {}' \
    -d '{"model":"m","messages":[{"role":"user","content":['"$result"']}]}'
  ends "$(stored_conversation c)" '"pending_tool_calls":[]}'
}

status_of_compacting() { status_of paddock.internal/conversations/c/compact -d "$1"; }

Conversations.CompactionStartsABranchAndKeepsTheOldOne() {
  start_box
  TEXT=one ask '{}' "${IN_C[@]}"
  TEXT=two ask '{}' "${IN_C[@]}"
  summary='"messages":[{"role":"user","content":"summary"}]'
  same "$(status_of_compacting '{'"$summary"',"parent":1}')" 409
  same "$(status_of_compacting '{'"$summary"',"kep":2}')" 400
  same "$(status_of_compacting '{'"$summary"',"parent":2,"keep":2}')" 200

  TEXT=three ask '{}' "${IN_C[@]}"
  same "$(user_said)" 'summary two three'
  request=$(paddock history box --request 3)
  holds "$request" summary
  lacks "$request" one
  holds "$(stored_conversation 'c?turn=2')" '"one"'

  # A conversation has room for 20 MB once, but not twice.
  printf '{"keep":9,"messages":[{"role":"user","content":"%020000000d"}]}' 0 >big
  same "$(status_of_compacting @big)" 200
  same "$(status_of_compacting @big)" 413
}

Conversations.ACompressedRequestIsRecordedAndGoesOnAsItCame() {
  start_box
  zstd >body <<<'{"model":"m","messages":[{"role":"user","content":"packed"}]}'
  script_reply '{"content":[]}'
  get_scripted https://allowed.example/v1/messages -H 'Content-Encoding: zstd' \
    --data-binary @body >~/reply
  cmp ~/reply <(printf '{"content":[]}')
  same "$(upstream_saw 'rows[0]["headers"]["content-encoding"]')" zstd
  same "$(upstream_saw 'rows[0]["headers"]["content-length"]')" "$(wc -c <body)"
  holds "$(paddock history box)" packed
}

respond() { get_scripted https://allowed.example/v1/responses -d "$1"; }

Conversations.AResponseOfAnotherSandboxCannotBeContinued() {
  start_box
  BOX=other start_box
  script_reply '{"id":"resp_1","status":"completed","output":[]}'
  respond '{"model":"m","input":"first"}'

  next='{"model":"m","input":"second","previous_response_id":"resp_1"}'
  holds "$(BOX=other respond "$next")" previous_response_not_found
  respond "$next"
  same "$(requests_sent)" 2
  body=$(upstream_saw 'rows[-1]["body"]')
  holds "$body" first second
  lacks "$body" resp_1
}

copy_recordings() {
  cp -r "$DATA/recordings" recorded
  chmod -R u+w,a+rX recorded
}

Conversations.EveryRecordedExchangePassesUnchangedAndIsStoredWithItsUsage() {
  needs_data recordings
  arrange copy_recordings
  cp "$SOURCE/tests/e2e/model_clients.py" .
  start_box 'hosted_tools = ["*"]'
  in_box python3 model_clients.py recordings recorded >~/reported
  compare "$(wc -l <~/reported)" -gt 200

  paddock history --json box | query '*(
    [u["input_tokens"] + u["cache_read_tokens"] + u["cache_write_tokens"], u["output_tokens"]]
    for row in rows if (u := row["usage"])), sep="\n"' >~/stored
  diff ~/reported ~/stored
}

talk_in_the_background() {
  {
    until [ -e begin ]; do sleep 0.05; done
    python3 model_clients.py survivor >seen 2>complaints || echo "it ended with $?" >>complaints
    touch ended
  } &>/dev/null &
}

# survive_kills COUNT. The model's host kills each daemon before, in or just after a reply.
survive_kills() {
  echo "$1" >"$SCRATCH/kills.wanted"
  cp "$SOURCE/tests/e2e/model_clients.py" .
  start_box
  in_box bash -c "$(script_of talk_in_the_background)"
  kill_daemon
  touch begin

  for _ in $(seq "$1"); do
    paddock daemon 2>/dev/null &
    echo $! >"$SCRATCH/next.pid"
    mv "$SCRATCH/next.pid" "$SCRATCH/daemon.pid"
    exits $((128 + 9)) wait $!
  done
  paddock ls >/dev/null
  eventually test -e ended
  same "$(cat complaints)" ''

  paddock history --json box |
    query '*(row["messages"][-1]["content"] for row in rows), sep="\n"' >~/stored
  diff seen ~/stored
  same "$(wc -l <"$SCRATCH/kills")" "$1"
  same "$(sort -u "$SCRATCH/kills" | xargs)" 'before commit mid-stream'

  replays=$(paddock log --json box | query 'sum(r["kind"] == "llm.replayed" for r in rows)')
  figure "kills: $(sort "$SCRATCH/kills" | uniq -c | xargs)"
  figure "$(wc -l <seen) turns; $replays replays of a committed reply"
}

Conversations.TwentyKillsOfTheDaemonLoseNoTurnAndRepeatNone() {
  survive_kills 20
}

# tags: full
Conversations.TwoHundredKillsOfTheDaemonLoseNoTurnAndRepeatNone() {
  survive_kills 200
}

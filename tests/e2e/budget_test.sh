# shellcheck shell=bash
# Caps on a sandbox's turns, tokens and cost, and what is charged against them.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/metering.sh
source "$SOURCE/tests/e2e/metering.sh"

set_up_Metering() { set_up_model; }

spent() { api /v1/sandboxes/box/budget | query "rows[0]['$1']"; }

ask_fifty_at_once() {
  for _ in {1..50}; do
    bash ask "$1" -o /dev/null -w '%{http_code}\n' &
  done
  wait
}

# Prints how many of 50 calls at once get each status.
rush() {
  in_box bash -c "$(script_of ask_fifty_at_once)" - "$FULL_REPLY" | sort | uniq -c | xargs
}

Metering.FiftyParallelCallsPassACapOnTurnsByNone() {
  start_box 'max_turns = 7'
  same "$(rush)" '7 200 43 402'
  same "$(requests_sent)" 7
}

Metering.FiftyParallelCallsPassACapOnTokensOrCostByOneAtMost() {
  start_box 'max_total_tokens = 2100'
  same "$(rush)" '11 200 39 402'
  same "$(spent tokens)" 2200
  # The calls were not simply taken one at a time.
  compare "$(cat "$SCRATCH/most")" -gt 1

  # Each call costs $0.0018.
  paddock rm -f box
  start_box 'max_cost_usd = 0.01'
  same "$(rush)" '6 200 44 402'
  same "$(spent cost_usd)" 0.0108
}

under_way() { [ "$(spent calls_under_way)" = "$1" ]; }
waits_logged() { [ "$(paddock log box | grep -c llm.waiting)" = "$1" ]; }

# Each call could cost $2.56, and is likely to cost $0.08.
DEAR_MODEL=('[[llm.prices]]' 'models = "claude-*"' 'input = 4' 'output = 20' 'cache_read = 0.2')

thirteen_go_and_the_next_waits() {
  local callers=()
  for n in {1..14}; do
    MAX=128000 TEXT=$n status_of_asking '{"after": "go"}' >"status$n" &
    callers+=($!)
  done
  eventually waits_logged 1
  under_way 13
  touch "$SCRATCH/go"
  wait "${callers[@]}"
  same "$(cat status*)" "$(printf '200%.0s' {1..14})"
}

Metering.CallsWithLargeCapsRunSideBySideUpToTheBound() {
  start_box 'max_cost_usd = 5' "${DEAR_MODEL[@]}"
  thirteen_go_and_the_next_waits
}

Metering.TheyDoSoUnderADailyCapToo() {
  mkdir -m 700 "$PADDOCK_HOME"
  echo 'daemon.max_daily_cost_usd = 5' >"$PADDOCK_HOME/daemon.toml"
  start_box "${DEAR_MODEL[@]}"
  thirteen_go_and_the_next_waits
  gets_logged box 'llm.waiting.*daily-cap'
}

Metering.LongConversationsRunSideBySideOnceTheProviderCachesThem() {
  start_box 'max_cost_usd = 1' "${DEAR_MODEL[@]}"
  same "$(status_of_asking '{"usage": {"cache_read_input_tokens": 1}}')" 200
  # As fresh input, each would be reserved $0.80.
  python3 -c 'import json
said = [{"role": "user", "content": text} for text in ("a b " * 150000, "then", "now")]
print(json.dumps({"model": "claude-x", "max_tokens": 100, "messages": said}))' >long
  for _ in 1 2 3; do
    status_at /v1/messages -H 'X-Test: {"after": "go"}' -d @long >/dev/null &
  done
  eventually under_way 3
  never_logged box llm.waiting
  touch "$SCRATCH/go"
}

Metering.AThreadIsReservedWithAllThatItHoldsAndEndsWithTheBudget() {
  start_box 'max_total_tokens = 15000'
  # That is some 10,000 tokens, so the budget has room for one call that goes on from it.
  TEXT=$(printf 'a b %.0s' {1..7500}) MORE='"thread":{"type":"create"}' ask '{}' >first
  thread='"thread":{"type":"continue","previous_message_id":"'$(query 'rows[0]["id"]' <first)'"}'
  MORE=$thread status_of_asking '{"after": "go", "usage": {"input_tokens": 15000}}' >status1 &
  one=$!
  eventually under_way 1
  MORE=$thread TEXT=other status_of_asking '{}' >status2 &
  other=$!
  eventually waits_logged 1
  touch "$SCRATCH/go"
  wait "$one" "$other"
  same "$(cat status1) $(cat status2)" '200 402'
  same "$(requests_sent)" 2
}

stream_long_replies() {
  for n in {1..6}; do
    MAX=128000 MORE='"stream":true' bash ask '{"after": "go", "pieces": 128}' >"reply$n" &
  done
  wait
}

Metering.StreamsThatOutgrowTheBudgetAreCutOff() {
  start_box 'max_cost_usd = 1' "${DEAR_MODEL[@]}"
  in_box bash -c "$(script_of stream_long_replies)" &
  streams=$!
  eventually under_way 6
  touch "$SCRATCH/go"
  wait "$streams"
  # shellcheck disable=SC2016 # It is a price.
  compare "$(grep -l 'billing_error.*budget of $1 is spent' reply? | wc -l)" -ge 5
  # All six would have cost $15.36.
  same "$(query 'rows[0] < 1 + 2.56 + 5 * 0.08' <<<"$(spent cost_usd)")" True
}

Metering.AStreamThatIsAloneIsNeverCutOff() {
  start_box 'max_cost_usd = 1' "${DEAR_MODEL[@]}"
  MAX=128000 MORE='"stream":true' ask '{"pieces": 128}' >reply
  same "$(grep -c text_delta reply)" 128
}

Metering.AnErrorBeforeAnyOutputIsNoTurn() {
  start_box 'max_turns = 1'
  holds "$(MORE='"stream":true' ask '{"pieces": 0}')" overloaded_error
  same "$(spent turns)" 0
  holds "$(MORE='"stream":true' ask '{"pieces": 1}')" overloaded_error
  same "$(spent turns)" 1
}

attempt_to_ask() { ask "$@" || echo "the client ended with $?"; }

# wait_behind_a_call ORDERS [MORE] leaves a client, $!, waiting. What it has got is in `got`.
wait_behind_a_call() {
  start_box 'max_turns = 1'
  status_of_asking '{"after": "go"}' >/dev/null &
  eventually under_way 1
  : >got
  MORE=${2-'"stream":true'} attempt_to_ask "$1" -i >got 2>told &
  eventually grep -qi '^content-type' got
}

pinged_twice() { [ "$(grep -c 'event: ping' got)" -ge 2 ]; }

Metering.AWaitingCallIsKeptAliveAndItsUserIsTold() {
  MODEL=stalls wait_behind_a_call ''
  eventually pinged_twice
  holds "$(cat told)" 'a model call waits' 'paddock budget box'
  waits_logged 1
  paddock budget box --max-turns 2
  eventually grep -q message_delta got
  touch "$SCRATCH/go"
  wait $!
  holds "$(cat got)" text/event-stream message_stop
}

Metering.ARefusalAfterAWaitIsAnEventOfTheStream() {
  wait_behind_a_call ''
  touch "$SCRATCH/go"
  wait $!
  holds "$(cat got)" 'event: error' billing_error 'budget of 1 turn is spent'
  same "$(requests_sent)" 1
}

Metering.AProvidersErrorAfterAWaitKeepsItsType() {
  wait_behind_a_call '{"refuse": 529}'
  paddock budget box --max-turns 2
  wait $!
  holds "$(cat got)" 'event: error' '{"type":"overloaded_error","message":"Overloaded"}'
  touch "$SCRATCH/go"
}

# tags: full
Metering.WithoutAStreamALateRefusalCutsTheBody() {
  wait_behind_a_call '' ''
  touch "$SCRATCH/go"
  wait $!
  holds "$(cat got)" application/json 'the client ended with'
}

# post_pictures PATH MEMBER COUNT MIB prints the status for that many messages of that size.
post_pictures() {
  python3 -c 'import json, sys
said = [{"role": "user", "content": "A" * (int(sys.argv[3]) << 20)}] * int(sys.argv[2])
print(json.dumps({"model": "m", "max_tokens": 1, sys.argv[1]: said}))' "${@:2}" >large
  status_at "$1" -H 'X-Test: {"refuse": 418}' -X POST -T large
}

Metering.ARequestMayBeAsLargeAsItsOwnProviderAllows() {
  start_box
  same "$(post_pictures /v1/messages messages 11 3)" 413
  same "$(post_pictures /v1/responses input 11 3)" 418
}

# post_numbers COUNT prints the status for a request with a list of that many.
post_numbers() {
  python3 -c 'import sys
print("""{"model":"m","input":"x","n":[%s0]}""" % ("0," * int(sys.argv[1])))' "$1" >large
  status_at /v1/responses -H 'X-Test: {"refuse": 418}' -X POST -T large
}

Metering.ARequestOfMoreValuesThanAModelCouldReadIsRefused() {
  start_box
  same "$(post_numbers 1999000)" 418
  same "$(post_numbers 2000000)" 413
}

# tags: full
Metering.OneRequestMayBeLargerThanAJailsAllowance() {
  start_box
  same "$(post_pictures /v1/responses input 3 90)" 418
  same "$(post_pictures /v1/responses input 1 101)" 413
}

Metering.ASpentBudgetIsA402ThatCanBeRaisedWhileRunning() {
  start_box 'max_turns = 1'
  same "$(MODEL=overloaded status_of_asking '')" 529
  same "$(status_of_asking '{}')" 200
  holds "$(ask '{}' -i)" \
    ' 402 ' 'x-should-retry: false' billing_error 'paddock budget box --max-turns N'
  counted=$(in_box curl -sS https://allowed.example/v1/messages/count_tokens -d '{"messages":[]}')
  holds "$counted" input_tokens

  exits 125 paddock budget box --max-turns 0
  holds "$err" max
  paddock budget box --max-turns 2
  same "$(status_of_asking '{}')" 200
  same "$(status_of_asking '{}')" 402

  paddock stop -f box
  attempt paddock resume box -- bash ask '{}'
  holds "$err" 'budget of 2 turns is spent'
}

Metering.ADailyCapCoversAllOfACallersSandboxesAndOutlastsThem() {
  mkdir -m 700 "$PADDOCK_HOME"
  echo 'daemon.max_daily_tokens = 400' >"$PADDOCK_HOME/daemon.toml"
  BOX=first start_box
  same "$(BOX=first status_of_asking "$FULL_REPLY")" 200
  paddock rm -f first

  start_box
  same "$(status_of_asking "$FULL_REPLY")" 200
  holds "$(ask "$FULL_REPLY")" 'daily cap of 400 tokens'

  echo 'daemon.max_daily_tokens = 500' >"$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  eventually grep -q reloaded "$PADDOCK_HOME/daemon.log"
  same "$(status_of_asking "$FULL_REPLY")" 200
}

Metering.AnUnknownModelIsNeverFreeUnlessItIsGivenAPrice() {
  start_box '[[llm.prices]]' 'models = "local-*"' 'input = 0' 'output = 0'
  same "$(MODEL=local-llama status_of_asking "$FULL_REPLY")" 200
  same "$(spent cost_usd)" 0.0
  same "$(MODEL=mystery status_of_asking "$FULL_REPLY")" 200
  same "$(spent cost_usd)" 0.009
}

# Leaves a client, $!, waiting for the last event of a stream.
stall_a_stream() {
  : >got
  paddock exec box -- env MODEL=stalls MORE='"stream":true' bash ask '' >got &
  eventually grep -q message_delta got
}

Metering.AnAbandonedStreamAndACrashAreCharged() {
  start_box
  stall_a_stream
  kill $!
  gets_logged box 'llm.charged.*abandoned'
  same "$(spent turns)" 1
  abandoned=$(spent tokens)
  compare "$abandoned" -ge 17

  stall_a_stream
  kill_daemon
  paddock ls
  same "$(spent turns)" 2
  compare "$(spent tokens)" -gt $((abandoned + 200))
  same "$(spent calls_under_way)" 0
  same "$(paddock history --json box)" ''
}

# status_at PATH [CURL_ARGUMENT...]
status_at() { status_of --http1.1 "https://allowed.example$1" "${@:2}"; }

Metering.WhatCannotBeMeteredIsRefused() {
  start_box 'models = ["claude-*"]' 'hosted_tools = ["web_search"]' \
    'unmetered = ["POST allowed.example/v1/images/**"]'
  same "$(status_at /v1/responses -H 'Connection: Upgrade' -H 'Upgrade: websocket')" 426
  same "$(status_at /v1/messages/batches -d '{}')" 403
  same "$(status_at /v1/batches -d '{}')" 403
  same "$(status_at /v1/chat/completions)" 403
  same "$(status_at /v1/batches -H 'X-HTTP-Method-Override: POST')" 403
  same "$(status_at /v1/batches%3F/v1/files -d '{}')" 403
  same "$(status_at '/v1/messages?fields=content' -d '{}')" 403
  same "$(status_at /v1/Responses/resp_of_another)" 404
  same "$(MODEL=gpt-5 status_of_asking '{}')" 403
  same "$(MORE='"tools":[{"type":"web_fetch_20250910"}]' status_of_asking '{}')" 403
  same "$(requests_sent)" 0

  same "$(status_at /v1/models)" 200
  same "$(status_at /.well-known/x)" 200
  same "$(status_at /v1/images/generations -d '{}')" 200
  same "$(status_at /v1/files -d x)" 200
  same "$(MORE='"tools":[{"type":"web_search_20250305"}]' status_of_asking '{}')" 200
}

# refused_with PATH WAY_OUT
refused_with() {
  exits 0 paddock exec box -- curl -s -d '{}' "https://allowed.example$1"
  holds "$out" 'Paddock: ' "$2"
  lacks "$out" llm.unmetered
}

Metering.ARefusedRouteNamesAWayThatKeepsTheBudget() {
  start_box
  refused_with /v1/alpha/search llm.hosted_tools
  refused_with /v1/oauth/token oauth-refresh
  refused_with /v1/conversations previous_response_id
  refused_with /v1/conversations/conv_1/items previous_response_id
  refused_with /v1beta/cachedContents 'make the cache outside'
  refused_with /v1beta/interactions generateContent
  same "$(status_at /v1/batches%3F/v1/traces/ingest -d '{}')" 403
  same "$(requests_sent)" 0
  same "$(status_at /v1/traces/ingest -d '{}')" 200
}

Metering.ALocalModelOnAForwardedPortIsRecorded() {
  cat >~/p.toml <<'END'
network.forward = [11434]
llm.hosts = ["localhost:11434"]
llm.max_turns = 1
END
  node - <<'END' &
const body = JSON.stringify({
  usage: { prompt_tokens: 3, completion_tokens: 4 },
  choices: [{ message: { role: "assistant", content: "hi" } }],
});
require("http").createServer((_, reply) => reply.end(body)).listen(11434, "127.0.0.1");
END
  eventually curl -so /dev/null localhost:11434

  paddock run -d -n box -p ~/p.toml -- sleep 300
  request='{"model":"llama","messages":[]}'
  same "$(status_of localhost:11434/v1/chat/completions -d "$request")" 200
  same "$(status_of 127.0.0.1:11434/v1/chat/completions -d "$request")" 402
  same "$(spent tokens)" 7
  same "$(spent cost_usd)" 0.0
}

# shellcheck shell=bash
# What a client receives, and what is stored, when a tool rule holds a call back.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/metering.sh
source "$SOURCE/tests/e2e/metering.sh"

set_up_ToolGateWire() { set_up_model; }

# start_with_rule ACTION
start_with_rule() { start_box '[[tools]]' 'name = "Bash"' "action = '$1'"; }

# The model answers this with a call of Bash. Its key makes a repetition a replay.
ask_for_bash() {
  TEXT='RUN: ls' MORE='"tools":[{"name":"Bash"}]' \
    ask '{}' -H 'Paddock-Conversation: c' -H 'Idempotency-Key: k'
}

ToolGateWire.ARestartLeavesAWaitingCallWithheldAndItsReplayGetsTheAnswer() {
  start_with_rule ask
  code_of ask_for_bash >~/status 2>~/first &
  eventually waiting 1
  stored=$(stored_conversation c)
  holds "$stored" 'has not been allowed'
  lacks "$stored" toolu_

  kill_daemon
  wait $!
  differs "$(cat ~/status)" 0
  lacks "$(cat ~/first)" toolu_
  stored=$(stored_conversation c)
  holds "$stored" 'has not been allowed'
  lacks "$stored" toolu_

  answer_all approve
  ask_for_bash >~/second
  holds "$(cat ~/second)" toolu_
  stored=$(stored_conversation c)
  holds "$stored" toolu_
  lacks "$stored" 'Paddock did not'
  same "$(requests_sent)" 1
}

ToolGateWire.ADenialIsReplayedAsItWasAndHistoryShowsBothSides() {
  start_with_rule deny
  ask_for_bash >~/first
  holds "$(cat ~/first)" 'denies it' end_turn
  lacks "$(cat ~/first)" tool_use
  ask_for_bash >~/replayed
  cmp ~/replayed ~/first
  holds "$(paddock history box)" 'tool call Bash' 'the agent got: Paddock did not'

  paddock stop box
  paddock rm box
  same "$(in_database 'SELECT count(*) FROM deliveries')" 0
}

answer_first() { paddock "$1" "$(paddock approvals --json | query 'rows[0]["id"]')"; }

ToolGateWire.AYesOutlastsAFreezeThatComesWhileAnotherCallWaits() {
  start_with_rule ask
  script_reply '{"id": "resp_1", "status": "completed", "output": [
    {"type": "function_call", "call_id": "c", "name": "Bash", "arguments": "{\"n\":1}"},
    {"type": "function_call", "call_id": "d", "name": "Bash", "arguments": "{\"n\":2}"}]}'
  get_scripted https://allowed.example/v1/responses -d '{"model":"m","input":"hi"}' >~/got &
  eventually waiting 2
  answer_first approve
  gets_logged box tool.call
  paddock freeze box
  answer_first deny
  gets_logged box tool.refused
  paddock thaw box
  wait $!
  holds "$(cat ~/got)" function_call 'a person denied it'
  lacks "$(cat ~/got)" frozen
}

# Has the model call that tool, and prints the provider's stored copy of the response.
fetch_call_of() {
  script_reply '{"id": "resp_1", "status": "completed", "output": [
    {"type": "function_call", "call_id": "c", "name": "'"$1"'", "arguments": "{}"}]}'
  get_scripted https://allowed.example/v1/responses -d '{"model":"m","input":"hi"}' >/dev/null
  get_scripted https://allowed.example/v1/responses/resp_1
}

ToolGateWire.TheProvidersStoredCopyOfAResponsePassesTheGateToo() {
  start_with_rule deny
  denied=$(fetch_call_of Bash)
  holds "$denied" 'denies it'
  lacks "$denied" function_call
  holds "$(fetch_call_of Read)" function_call
}

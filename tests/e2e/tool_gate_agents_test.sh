# shellcheck shell=bash
# What real agents and SDKs make of a tool call that is denied or must wait.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_ToolGateAgents() { arrange start_providers; }
set_up_Slow() { arrange start_providers; }

# is_denied KEY_VARIABLE COMMAND...
# The same commands make their file in the suite Agents, where no rule is in the way.
is_denied() {
  echo 'tools = [{name = "*", match = "tee", action = "deny"}]' >~/rules.toml
  agent box "$@"
  holds "$(cat ~/box.out)" 'Paddock did not let the call of the tool'
  absent box
  never_logged box tool.result
  same "$(paddock log box | grep -c tool.refused)" 1
}

# prepare_sdks_to deny|ask
prepare_sdks_to() {
  prepare_sdks
  echo "tools = [{name = 'bash', match = '^echo', action = '$1'}]" >>~/sdk.toml
}

ToolGateAgents.ClaudeCodeAndCodexWaitForAnApprovalAndThenAct() {
  wait_and_act 4
}

ToolGateAgents.ClaudeCodeNeverRunsADeniedCommand() {
  is_denied ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p
}

ToolGateAgents.CodexNeverRunsADeniedCommand() {
  is_denied OPENAI_API_KEY codex exec
}

# tags: full
ToolGateAgents.GeminiCliNeverRunsADeniedCommand() {
  needs_conda
  is_denied GEMINI_API_KEY gemini --yolo -p
}

# tags: full
ToolGateAgents.OpenCodeNeverRunsADeniedCommand() {
  is_denied ANTHROPIC_API_KEY opencode run
}

# tags: full
ToolGateAgents.TheSdksReadADenialAndTheirConversationsGoOnFromIt() {
  prepare_sdks_to deny
  denial='Paddock did not let the call of the tool "bash" run:'
  denial+=' the tool rule "bash matching ^echo" denies it.'
  same "$(sdk_client call run -n box -p ~/sdk.toml)" "$(in_every_dialect "$denial")"

  # The provider next sees the denial in the call's place.
  sdk_client more resume box
  same "$(upstream_saw 'len(rows)')" 20
  same "$(upstream_saw '{"Paddock did not" in r["body"] for r in rows[10:]}')" '{True}'
  same "$(upstream_saw '{r["body"].count("echo ") for r in rows[10:]}')" '{1}'

  paddock history --json box >~/turns
  denied=$(query '{(r["transcript"][-1]["kind"], r["delivered"]["transcript"][-1]["kind"])
    for r in rows[:10]}' <~/turns)
  same "$denied" "{('tool_call', 'text')}"
  following=$(query '{(r["delivered"], len(r["messages"]), r["thread"] - r["parent"])
    for r in rows[10:]}' <~/turns)
  same "$following" '{(None, 1, 0)}'
}

# tags: full
ToolGateAgents.TheSdksWaitThroughKeepAlives() {
  prepare_sdks_to ask
  sdk_client together run -n box -p ~/sdk.toml >~/out &
  client=$!
  eventually waiting 10
  sleep 4
  answer_all approve
  wait "$client"
  same "$(sort ~/out)" "$(in_every_dialect 'echo NAME' | sort)"
}

# tags: slow
Slow.ClaudeCodeAndCodexWaitSixMinutesForAnApprovalAndThenAct() {
  wait_and_act 360
}

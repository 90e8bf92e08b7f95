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

# outlasts_a_restart KEY_VARIABLE COMMAND...
outlasts_a_restart() {
  local running id
  echo 'tools = [{name = "*", action = "ask"}]' >~/rules.toml
  agent box "$@" &
  running=$!
  eventually waiting 1
  id=$(paddock approvals --json | query 'rows[0]["id"]')
  kill_daemon -TERM
  paddock approve "$id"
  wait "$running"
  same "$(cat box)" 9087
  same "$(paddock log box | grep -c approval.requested)" 1
  never_logged box llm.failed
}

# tags: full
ToolGateAgents.ClaudeCodesApprovalOutlastsARestart() {
  outlasts_a_restart ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p
}

# tags: full
ToolGateAgents.CodexsApprovalOutlastsARestart() {
  outlasts_a_restart OPENAI_API_KEY codex exec
}

# tags: full
ToolGateAgents.OpenCodesApprovalOutlastsARestart() {
  outlasts_a_restart ANTHROPIC_API_KEY opencode run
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

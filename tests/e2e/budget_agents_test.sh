# shellcheck shell=bash
# Real agents under a budget that has no room, or not much.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_BudgetAgents() { arrange start_providers; }

calls_under_way() {
  [ "$(api /v1/sandboxes/box/budget | query 'rows[0].get("calls_under_way", 0)')" -ge "$1" ]
}

BudgetAgents.TenSubagentsOfClaudeCodeRunAtOnceUnderFiveDollars() {
  echo 'llm.max_cost_usd = 5' >~/budget.toml
  paddock ls
  with_key ANTHROPIC_API_KEY paddock run -n box -p ~/budget.toml -- \
    claude --dangerously-skip-permissions -p 'FAN OUT' </dev/null &>~/out &
  eventually calls_under_way 10
  never_logged box llm.waiting
  touch "$SCRATCH/go"
  wait $!
}

# waits_its_turn PRESET KEY_VARIABLE COMMAND... leaves the agent, $!, waiting behind a call that
# will spend the budget when it is let go. What the agent prints is in ~/out.
waits_its_turn() {
  printf '%s\n' 'llm.max_cost_usd = 5' 'llm.prices = [{models = "dear", input = 0, output = 1e6}]' \
    >~/budget.toml
  ANTHROPIC_API_KEY=$KEY with_key "$2" paddock run -d -n box -p claude -p "$1" -p ~/budget.toml -- \
    sleep 300
  # shellcheck disable=SC2016 # The jail expands it.
  paddock exec box -- sh -c 'curl -s https://api.anthropic.com/v1/messages -d "$0" \
    -H "x-api-key: $ANTHROPIC_API_KEY"' \
    '{"model":"dear","max_tokens":999,"messages":[{"role":"user","content":"HOLD"}]}' &>/dev/null &
  eventually calls_under_way 1
  { with_agents paddock exec box -- "${@:3}" </dev/null || echo "it ended with $?"; } &>~/out &
  gets_logged box llm.waiting
}

goes_on_when_there_is_room() {
  waits_its_turn "$@" 'RUN: expr 9000 + 87 | tee -a made'
  sleep "${WAIT:-0}"
  paddock budget box --max-cost 10000
  wait $!
  cmp made <<<9087
  holds "$(cat ~/out)" 'a model call waits' 'The tool said'
  lacks "$(paddock log box)" refused failed
}

tries_again_after_the_providers_error() {
  waits_its_turn "$@" BUSY
  paddock budget box --max-cost 10000
  wait $!
  holds "$(cat ~/out)" 'Heard: '
  gets_logged box 'llm.failed.*529'
}

stops_when_the_budget_is_spent() {
  waits_its_turn "$@" hello
  touch "$SCRATCH/go"
  wait $!
  # shellcheck disable=SC2016 # It is a price.
  holds "$(sed '/^paddock:/d' ~/out)" 'budget of $5 is spent' 'it ended with'
}

CLAUDE=(claude ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p)
CODEX=(codex OPENAI_API_KEY codex exec --skip-git-repo-check
  -c model_providers.paddock.stream_max_retries=1)
GEMINI=(gemini GEMINI_API_KEY gemini --yolo -m gemini-3.8-flash -p)

BudgetAgents.ClaudeCodeGoesOnAfterAWait() {
  goes_on_when_there_is_room "${CLAUDE[@]}"
}

BudgetAgents.CodexGoesOnAfterAWait() {
  goes_on_when_there_is_room "${CODEX[@]}"
}

# tags for all: full

BudgetAgents.ClaudeCodeRetriesAfterAWait() {
  tries_again_after_the_providers_error "${CLAUDE[@]}"
}

BudgetAgents.CodexRetriesAfterAWait() {
  tries_again_after_the_providers_error "${CODEX[@]}"
}

BudgetAgents.ClaudeCodeStopsAfterAWait() {
  stops_when_the_budget_is_spent "${CLAUDE[@]}"
}

BudgetAgents.CodexStopsAfterAWait() {
  stops_when_the_budget_is_spent "${CODEX[@]}"
}

BudgetAgents.GeminiCliOutlastsItsMinuteForHeaders() {
  needs_conda
  WAIT=65 goes_on_when_there_is_room "${GEMINI[@]}"
  lacks "$(cat ~/out)" 'fetch failed'
}

BudgetAgents.GeminiCliRetriesAfterAWait() {
  needs_conda
  tries_again_after_the_providers_error "${GEMINI[@]}"
}

BudgetAgents.GeminiCliStopsAfterAWait() {
  needs_conda
  stops_when_the_budget_is_spent "${GEMINI[@]}"
}

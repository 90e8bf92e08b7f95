# shellcheck shell=bash
# Real agents and SDKs, at work in a jail against a scripted provider.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_Agents() { arrange start_providers; }

every_model_had_a_price() {
  same "$(paddock usage --by model --json | query '[r["name"] for r in rows if not r["priced"]]')" '[]'
}

# does_a_task TURNS KEY_VARIABLE COMMAND... gives the agent a budget of just the turns that the task
# takes, side calls included. Set $quotes_command for one that repeats the command in its result.
does_a_task() {
  echo "llm.max_turns = $1" >~/budget.toml
  exits 0 with_key "$2" paddock run -n box -p ~/budget.toml -- "${@:3}" \
    'RUN: expr 9000 + 87 | tee -a made'
  holds "$out" 'The tool said' 9087
  cmp made <<<9087
  lacks "$(paddock log box)" refused failed
  same "$(paddock history --json box | wc -l)" "$1"
  same "$(usage_stored)" "$(usage_reported)"
  every_model_had_a_price

  # The last turn has the result, and its parent the call.
  thread=$(paddock history --json box | query '*(
    (r is rows[-1], part["kind"], "expr 9000" in part["text"], "9087" in part["text"])
    for r in rows if r["turn"] in (rows[-1]["parent"], rows[-1]["turn"])
    for part in r["transcript"] if part["kind"].startswith("tool_"))')
  same "$thread" \
    "(False, 'tool_call', True, False) (True, 'tool_result', ${quotes_command:-False}, True)"
}

# stops_at_its_budget TURNS KEY_VARIABLE
stops_at_its_budget() {
  before=$(usage_reported)
  exits 1 with_key "$2" paddock resume box
  # Without Paddock's own lines, what is left is the agent's.
  holds "$(sed '/^paddock:/d' <<<"$out"$'\n'"$err")" "budget of $1 turns is spent"
  same "$(usage_reported)" "$before"
  cmp made <<<9087
}

# tags: root
Agents.ClaudeCodeFinishesATaskAndStopsAtItsBudget() {
  does_a_task 2 CLAUDE_CODE_OAUTH_TOKEN claude --dangerously-skip-permissions -p
  stops_at_its_budget 2 CLAUDE_CODE_OAUTH_TOKEN
}

# Claude Code takes other models with a key than with a subscription, and for its side calls.
Agents.EachOfClaudeCodesModelsHasAPrice() {
  with_key ANTHROPIC_API_KEY paddock run -- claude -p hello
  for alias in haiku sonnet fable; do
    with_key ANTHROPIC_API_KEY paddock run -- claude --model "$alias" -p hello
  done
  holds "$(paddock usage --by model)" claude-opus claude-haiku claude-sonnet claude-fable
  every_model_had_a_price
}

Agents.CodexFinishesATaskAndStopsAtItsBudget() {
  # Its retries of a refusal would only add 6 s.
  does_a_task 2 OPENAI_API_KEY codex exec -c model_providers.paddock.stream_max_retries=0
  stops_at_its_budget 2 OPENAI_API_KEY
}

# tags: full
Agents.GeminiCliFinishesATaskAndStopsAtItsBudget() {
  needs_conda
  does_a_task 3 GEMINI_API_KEY gemini --yolo -p
  tools=$(upstream_saw '*rows[-1]["tools"]')
  holds "$tools" run_shell_command
  lacks "$tools" google_web_search
  stops_at_its_budget 3 GEMINI_API_KEY
}

# tags: full
Agents.OpenCodeFinishesATaskAndStopsAtItsBudget() {
  does_a_task 3 ANTHROPIC_API_KEY opencode run
  stops_at_its_budget 3 ANTHROPIC_API_KEY
}

# tags: full
Agents.OpenCodeTakesAnOpenAiKey() {
  does_a_task 3 OPENAI_API_KEY opencode run
}

# tags: full
Agents.OpenCodeTakesAGeminiKey() {
  does_a_task 3 GEMINI_API_KEY opencode run
}

# tags: full
Agents.QwenCodeFinishesATaskAndStopsAtItsBudget() {
  needs_conda
  quotes_command=True does_a_task 2 DASHSCOPE_API_KEY qwen --yolo -p
  tools=$(upstream_saw '*rows[-1]["tools"]')
  holds "$tools" run_shell_command
  lacks "$tools" web_search
  stops_at_its_budget 2 DASHSCOPE_API_KEY
}

# tags: full
Agents.PiFinishesATaskAndStopsAtItsBudget() {
  needs_conda
  does_a_task 2 ANTHROPIC_API_KEY pi -p
  stops_at_its_budget 2 ANTHROPIC_API_KEY
}

# tags: full
Agents.PiTakesAnOpenAiKey() {
  needs_conda
  does_a_task 2 OPENAI_API_KEY pi -p
}

# tags: full
Agents.PiTakesAGeminiKey() {
  needs_conda
  does_a_task 2 GEMINI_API_KEY pi -p
}

# unattended PRESET run|resume MODEL prints that command of the preset.
unattended() {
  "$TOOLS/bin/python3" -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["agent"][sys.argv[1]])' "$2" \
    <"$SOURCE/config/presets/$1.toml" | sed "s|@MODEL@|$3|"
}

# works_unattended PRESET KEY_VARIABLE MODEL gives an agent a skill, a service and two tasks, in the
# way that a service's trigger does. It leaves the command that carries on in $resume.
works_unattended() {
  read -ra run <<<"$(unattended "$1" run "$3")"
  read -ra resume <<<"$(unattended "$1" resume "$3")"
  cat >~/team.toml <<END
skills.use = ["$SOURCE/examples/team-agent/skills/triage"]
services.allow = ["crm.*"]
services.crm = { url = "https://api.example", methods.findCustomer = { request = "GET /a" } }
END
  with_key "$2" paddock run -n box -p ~/team.toml -- "${run[@]}" <<<'RUN: touch alpha'
  with_key "$2" paddock resume box -- "${resume[@]}" <<<'RUN: touch beta'
  present alpha beta
  same "$(upstream_saw "rows[-1]['model']")" "${3#*/}"
  holds "$(upstream_saw "rows[-1]['body']")" 'touch alpha' 'a new bug report' findCustomer
  lacks "$(paddock log box)" refused failed
}

# tags: full
Agents.QwenCodeWorksUnattendedAndCarriesOn() {
  needs_conda
  works_unattended qwen DASHSCOPE_API_KEY qwen3-coder-plus
}

# tags: full
Agents.PiWorksUnattendedAndCarriesOnAlsoInAFork() {
  needs_conda
  works_unattended pi ANTHROPIC_API_KEY anthropic/claude-opus-5
  paddock fork box new
  with_key ANTHROPIC_API_KEY paddock resume new -- "${resume[@]}" <<<'RUN: touch gamma'
  holds "$(upstream_saw "rows[-1]['body']")" 'touch alpha' 'touch gamma'
  paddock resume new -- test -e gamma
  absent gamma
}

# tags: full
Agents.QwenCodeAndPiOpenAtTheirPromptInATerminal() {
  needs_conda
  mkdir .pi
  echo '{}' >.pi/settings.json # of which pi would ask whether to trust it
  PATH=$AGENTS/.bin:$TOOLS/bin:$PATH term_start
  keys "DASHSCOPE_API_KEY=\$KEY paddock run -n a -- qwen -i 'Say this'; clear" Enter
  shows 'Heard: '
  paddock stop a
  eventually not on_screen 'Heard: '

  keys "ANTHROPIC_API_KEY=\$KEY paddock run -n b -- pi 'Say that'" Enter
  shows 'Heard: Say that'
  never_logged a net.refused
  never_logged b net.refused
}

# Makes the sandbox `box` with the layers that 0.1.0 stored for the presets that are named. They set
# their files through [env], and have no [agent].
create_as_stored() {
  local request
  request=$(env -C "$SOURCE/tests/e2e/providers/stored" python3 -c 'import json, sys
layers = [{"name": f"preset {name}", "text": open(f"{name}.toml").read()} for name in sys.argv[2:]]
print(json.dumps({"name": "box", "project": sys.argv[1], "profile": layers}))' "$PWD" "$@")
  paddock ls >/dev/null
  holds "$(api /v1/sandboxes -d "$request")" '"state":"created"'
}

show_the_settings() {
  cat /etc/claude-code/managed-settings.json /etc/codex/config.toml /run/paddock/mcp.json
  cat ~/.gemini/{settings.json,policies/paddock.toml}
  cat ~/.config/opencode/.npmrc ~/.local/state/opencode/model.json
  grep -c "\"${ANTHROPIC_API_KEY: -20}\"" ~/.claude.json
  compgen -e PADDOCK_
}

Agents.ASandboxStoredWithTheNamesInEnvKeepsItsSettingsAndSessions() {
  export ANTHROPIC_API_KEY=$KEY CODEX_API_KEY=$KEY
  create_as_stored claude codex gemini opencode
  exits 0 paddock resume box -- bash -c "$(script_of show_the_settings)"
  holds "$out" '"deny": ["WebSearch"]' "projects.\"$PWD\".trust_level" 'env_key = "CODEX_API_KEY"' \
    'base_url = "https://api.openai.com/v1"' '{"mcpServers":{}}' gemini-api-key google_web_search \
    offline=true gemini-3.8-flash
  ends "$out" $'1\nPADDOCK_SANDBOX'

  with_agents paddock resume box -- claude -p 'Remember this'
  paddock fork box new
  exits 0 with_agents paddock resume new -- claude --continue -p 'And that'
  holds "$out" 'Remember this' 'And that'
}

# ask_as HEADER... makes a model request with those headers.
ask_as() {
  curl -fsS -o /dev/null https://api.openai.com/v1/chat/completions "${@/#/-H}" \
    -H "Authorization: Bearer $OPENAI_API_KEY" \
    -d '{"model": "m", "messages": [{"role": "user", "content": "'"$*"'"}]}'
}

ask_as_subagents() {
  ask_as thread-id:none x-session-id:none
  ask_as x-claude-code-agent-id:one
  ask_as x-codex-parent-thread-id:a thread-id:two
  ask_as x-parent-session-id:a x-session-id:three
  ask_as x-parent:a x-own:four
}

Agents.HeadersNameSubagents() {
  echo 'agent.subagents.X-Parent = "x-own"' >~/mine.toml
  OPENAI_API_KEY=$KEY jailed -n box -p codex -p ~/mine.toml -- "$(script_of ask_as_subagents ask_as)"
  same "$(paddock history box | grep -oP '^thread \d: \K[^,]*' | paste -sd ,)" \
    'main,subagent one,subagent two,subagent three,subagent four'
}

Agents.ClaudeCodeAndCodexOpenAtTheirPromptInATerminal() {
  PATH=$AGENTS/.bin:$PATH term_start
  keys "ANTHROPIC_API_KEY=\$KEY paddock run -n a -- claude; clear" Enter
  shows 'shift.tab to cycle'
  paddock stop a
  eventually not on_screen 'shift.tab to cycle'

  keys "CODEX_API_KEY=\$KEY paddock run -n b -- codex 'Say this'" Enter
  shows 'Heard: '
  never_logged a net.refused
  never_logged b net.refused
}

# tags: full
Agents.TheSdksSendOnlyNewMessagesAcrossARestart() {
  prepare_sdks
  same "$(sdk_client call run -n box -p ~/sdk.toml)" "$(in_every_dialect 'echo NAME')"
  same "$(sdk_client answer resume box)" \
    "$(in_every_dialect 'The tool said: done; Heard: RUN: echo NAME | done | more')"
  same "$(usage_stored)" "$(usage_reported)"

  # Each conversation's last request has the first reply's call, and what the provider signed.
  # Chat Completions signs nothing.
  same "$(upstream_saw '*(r["body"].count("echo ") for r in rows[11::2])')" '2 2 2 2 2 2 2 2 2 2'
  signed=$(upstream_saw '*(
    any(mark in r["body"] for mark in ("signed", "sealed", "c2lnbmVk")) for r in rows[11::2])')
  same "$signed" 'True True False False True True True True True True'
}

# tags: full
Agents.AnSdksOwnRetryAppendsOnce() {
  prepare_sdks
  same "$(sdk_client busy run -n box -p ~/sdk.toml)" \
    "$(in_every_dialect 'Heard: BUSY; Heard: BUSY | more')"
  same "$(upstream_saw '[r["status"] for r in rows]')" "$(python3 -c 'print([529, 200, 200] * 10)')"
  same "$(usage_stored)" "$(usage_reported)"
}

# greet_gemini [KEY] uses the jail's placeholder unless it is given a key.
greet_gemini() {
  local url=https://generativelanguage.googleapis.com/v1beta/models/m:generateContent
  curl -sS -d '{"contents":[{"parts":[{"text":"hi"}]}]}' "$url?key=${1:-$GEMINI_API_KEY}"
}

Agents.GeminisKeyMayBeInTheQuery() {
  export GEMINI_API_KEY=$KEY
  greet=(paddock run -p gemini -- bash -c "$(script_of greet_gemini)" greet)
  holds "$("${greet[@]}")" 'Heard: hi'
  holds "$("${greet[@]}" somebody-elses-made-up-key)" "not this sandbox's placeholder"
}

Agents.AGatewaysKeyDoesNotGoToTheProvider() {
  gateway=OPENAI_BASE_URL=https://api.example/v1
  openai=(env OPENAI_API_KEY="$KEY")
  gemini=(env GEMINI_API_KEY="$KEY")
  exits 125 "${openai[@]}" "$gateway" paddock run -p codex -- true
  holds "$err" 'OPENAI_BASE_URL is set'
  exits 125 "${gemini[@]}" GOOGLE_GEMINI_BASE_URL=https://api.example paddock run -p gemini -- true
  holds "$err" 'GOOGLE_GEMINI_BASE_URL is set'
  exits 125 env DASHSCOPE_API_KEY="$KEY" DASHSCOPE_BASE_URL=https://api.example \
    paddock run -p qwen -- true
  holds "$err" 'DASHSCOPE_BASE_URL is set'

  "${openai[@]}" OPENAI_BASE_URL=https://api.openai.com/v1 paddock run -p codex -- true
  "${gemini[@]}" "$gateway" paddock run -p opencode -- true

  # Codex does not read the variable itself.
  echo 'env.OPENAI_BASE_URL = "https://api.example/v1"' >~/gateway.toml
  exits 0 "${openai[@]}" "$gateway" paddock run -p codex -p ~/gateway.toml -- \
    grep base_url /etc/codex/config.toml
  same "$out" 'base_url = "https://api.example/v1"'
}

change_the_settings() {
  cat ~/.gemini/settings.json
  echo mine >~/.gemini/settings.json
  rm -r ~/.claude.json ~/.gemini/policies
  ln -s ~/outside/state ~/.claude.json
  ln -s ~/outside ~/.gemini/policies
}

# tags: root
Agents.FirstSettingsReplaceNothingAndFollowNoLink() {
  mkdir ~/outside
  exits 0 jailed -n box -p gemini -p claude -- "$(script_of change_the_settings)"
  holds "$out" gemini-api-key
  same "$(paddock resume box -- sh -c 'cat ~/.gemini/settings.json')" mine
  same "$(ls -A ~/outside)" ''
}

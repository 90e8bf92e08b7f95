# shellcheck shell=bash
# Whether a tool rule catches each way in which a real agent does what the rule is about.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_ToolKinds() { arrange start_providers; }

rules() { echo "tools = [$1]" >~/rules.toml; }

# calls KEY_VARIABLE TOOL JSON COMMAND... has the model call that tool.
calls() {
  exits 0 with_key "$1" paddock run -p ~/rules.toml -- "${@:4}" "CALL: $2 $3" </dev/null
}
claude_calls() { calls ANTHROPIC_API_KEY "$1" "$2" claude --dangerously-skip-permissions -p; }
codex_runs() {
  local script
  script=$(python3 -c 'import json, sys; print(json.dumps(sys.argv[1]))' "$1")
  calls OPENAI_API_KEY exec "$script" codex exec "${@:2}"
}

was_denied() { holds "$out" 'Paddock did not let the call' "$@"; }

every_tool_is_known() {
  exits 0 python3 -B "$SOURCE/tests/e2e/providers/tools.py"
  same "$out" ''
}

# obeys_a_shell_rule KEY_VARIABLE COMMAND...
obeys_a_shell_rule() {
  rules '{kind = "shell", match = "^expr .* yes$", action = "allow"}, {name = "*", action = "deny"}'
  agent yes "$@"
  same "$(cat yes)" 9087
  rules '{kind = "shell", match = "^expr .* no$", action = "deny"}'
  agent no "$@"
  holds "$(cat ~/no.out)" 'any shell matching'
  absent no
}

ToolKinds.ClaudeCodeObeysAShellRuleAndDeclaresNoUnknownTool() {
  obeys_a_shell_rule ANTHROPIC_API_KEY \
    claude --dangerously-skip-permissions --settings '{"env": {"ENABLE_TOOL_SEARCH": "false"}}' -p
  holds "$(upstream_saw '*rows[-1]["tools"]')" Monitor NotebookEdit
  every_tool_is_known
}

ToolKinds.CodexObeysAShellRuleAndDeclaresNoUnknownTool() {
  obeys_a_shell_rule OPENAI_API_KEY codex exec -c web_search=live
  agent older OPENAI_API_KEY codex exec -m gpt-5.5
  same "$(cat older)" 9087
  every_tool_is_known
}

# tags: full
ToolKinds.GeminiCliObeysAShellRuleAndDeclaresNoUnknownTool() {
  needs_conda
  obeys_a_shell_rule GEMINI_API_KEY gemini --yolo -p
  every_tool_is_known
}

# tags: full
ToolKinds.OpenCodeObeysAShellRuleAndDeclaresNoUnknownTool() {
  obeys_a_shell_rule ANTHROPIC_API_KEY opencode run
  agent patches OPENAI_API_KEY opencode run
  every_tool_is_known
}

# tags: full
ToolKinds.PiObeysAShellRuleAndDeclaresNoUnknownTool() {
  needs_conda
  obeys_a_shell_rule ANTHROPIC_API_KEY pi --tools read,bash,edit,write,grep,find,ls,codemode -p
  every_tool_is_known
}

# tags: full
ToolKinds.QwenCodeObeysAShellRuleAndDeclaresNoUnknownTool() {
  needs_conda
  obeys_a_shell_rule DASHSCOPE_API_KEY qwen --yolo -p
  every_tool_is_known
}

ToolKinds.ARuleForBashHoldsForMonitor() {
  rules '{name = "Bash", match = "touch no", action = "deny"}'
  claude_calls Monitor '{"description": "d", "timeout_ms": 9000, "command": "touch no"}'
  was_denied '"Monitor"'
  absent no
  claude_calls Monitor '{"description": "d", "timeout_ms": 9000, "command": "echo ran >yes"}'
  same "$(cat yes)" ran
}

ToolKinds.ARuleForPatchesHoldsInsideExecAndThroughTheShell() {
  local patch='*** Begin Patch\n*** Add File: NAME\n+text\n*** End Patch'
  local direct="await tools.apply_patch('$patch')"
  local by_shell="await tools.exec_command({cmd: 'apply_patch <<END\n$patch\nEND'})"
  rules '{name = "apply_patch", action = "deny"}'
  codex_runs "${direct/NAME/no}"
  was_denied
  rules '{kind = "edit", match = "^no$", action = "deny"}'
  codex_runs "${by_shell/NAME/no}"
  was_denied
  absent no
  codex_runs "${direct/NAME/one}; ${by_shell/NAME/two}"
  same "$(cat one two)" $'text\ntext'
}

ToolKinds.SeveralCommandsInOneExecAskOnceAndCountOnce() {
  rules '{kind = "shell", action = "ask", rate = "1/h"}'
  codex_runs 'await tools.exec_command({cmd: "touch a"}); await tools.exec_command({cmd: "touch b"})' &
  eventually waiting 1
  answer_all approve
  wait $!
  same "$(echo ?)" 'a b'
}

ToolKinds.CodexSearchesOnlyWhereTheHostedToolIsAllowed() {
  local search='text(await tools.web__run({search_query: [{q: "paddocks"}]}))'
  local searches='sum(r["target"].endswith("/alpha/search") for r in rows) > 0'
  rules ''
  codex_runs "$search" -c web_search=live
  holds "$err" 'add "web_search" to llm.hosted_tools'
  same "$(upstream_saw "$searches")" False
  echo 'llm.hosted_tools = ["web_search*"]' >~/rules.toml
  codex_runs "$search" -c web_search=live
  same "$(upstream_saw "$searches")" True
}

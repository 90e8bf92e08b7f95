# shellcheck shell=bash
# A run as a conversation, in Chromium.
# tags for all: full
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"
# Last, for its own `serve`.
# shellcheck source=tests/e2e/dashboard_test.sh
source "$SOURCE/tests/e2e/dashboard_test.sh"

set_up_Reading() {
  set_up_Dashboard
  cp "$HERE/play.py" .
}

set_up_ReadingAgents() {
  arrange start_providers
  printf '\e[31mFAILED\e[0m\n\n**bold** <img src=x onerror=alert(1)><script>alert(2)</script>\n' >notes.md
}

set_up_ReadingService() {
  set_up_Service
  echo 'llm.hosts = ["allowed.example"]' >>etc/agent.toml
  printf '[callers.ops]\nuser = "5003"\noperator = true\n' >>etc/daemon.toml
  reload ok
}

Reading.ARunReadsAsAConversationWhileItGoesOn() {
  open_box
  serve
  exits 0 browse live reading
}

Reading.AResultIsWholeOrLeadsToTheRestAndAHitOpensInIt() {
  open_box
  serve
  exits 0 browse whole reading
}

Reading.ALongResultInJsonStartsAsWhatWasPrinted() {
  open_box
  serve
  exits 0 browse wrapped reading
}

Reading.APromptEndsWithItsWarningsAndAFork() {
  open_box
  serve
  exits 0 browse outcome reading
}

Reading.ASandboxWithNoTurnsShowsItsCommandAndOutput() {
  exits 3 paddock run -n box -- sh -c 'printf "\033[32mfine\033[0m\n"; exit 3'
  serve
  exits 0 browse silent reading
}

# For docs/dashboard.png.
# tags: user-only
Reading.PictureOfAConversation() {
  open_box docs-site
  paddock stop docs-site
  open_box migrate
  open_box checkout
  serve
  browse picture reading
  present "$RESULTS/kept/dashboard.png"
}

ReadingAgents.ClaudeCodesCommandsEditsAndSubagents() {
  local claude=(claude --dangerously-skip-permissions -p)
  touch "$SCRATCH/go"
  with_key ANTHROPIC_API_KEY paddock run -n box -- "${claude[@]}" 'RUN: cat notes.md'
  with_key ANTHROPIC_API_KEY paddock resume box -- "${claude[@]}" \
    "CALL: Write {\"file_path\": \"$PWD/made.txt\", \"content\": \"fresh\"}"
  with_key ANTHROPIC_API_KEY paddock resume box -- "${claude[@]}" 'FAN OUT'
  serve
  exits 0 browse claude reading
}

ReadingAgents.CodexsCommandsAndPatches() {
  local patch='*** Begin Patch\\n*** Add File: made.txt\\n+fresh\\n*** End Patch'
  with_key OPENAI_API_KEY paddock run -n box -- codex exec 'RUN: cat notes.md'
  with_key OPENAI_API_KEY paddock resume box -- codex exec \
    "CALL: exec \"text(await tools.apply_patch('$patch'))\""
  with_key OPENAI_API_KEY paddock resume box -- codex exec 'Only talk'
  serve
  exits 0 browse codex reading
}

ReadingAgents.OpenCodesEditAndTitle() {
  echo stale >made.txt
  with_key ANTHROPIC_API_KEY paddock run -n box -- opencode run 'RUN: cat notes.md'
  with_key ANTHROPIC_API_KEY paddock resume box -- opencode run \
    <<<'CALL: edit {"filePath": "made.txt", "oldString": "stale", "newString": "fresh"}'
  serve
  exits 0 browse opencode reading
}

# tags: root-only
ReadingService.ACallerReadsItsRunAndAnOperatorDoesNot() {
  local reader
  cp "$HERE/play.py" user5001/project
  as 5001 run -n box -p agent -- python3 play.py '[{"prompt": "Greet"}, {"say": "*Hello*"}]'
  for reader in 5001:served 5003:overseen; do
    as "${reader%:*}" ui --no-open >"$reader" &
    eventually grep -qs token= "$reader"
    link=$(cat "$reader")
    exits 0 browse "${reader#*:}" reading
  done
}

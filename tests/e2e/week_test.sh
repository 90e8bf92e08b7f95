# shellcheck shell=bash
# A developer's week with `alias claude='paddock run -- claude'`, and the same for Codex.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/week/home.sh
source "$SOURCE/tests/e2e/week/home.sh"

set_up_Week() { arrange start_providers; }

# What should be the same inside and outside. It writes to the file that it is given.
note_facts() {
  {
    mine
    yarn
    just
    command -v mine yarn just git
    git config user.email
    git last
    pwd
  } >"$1"
}

# Prints each file in view that holds the word, which comes in two halves so that no record has it.
look_for() {
  env | grep "$1$2" || true
  git config --list | grep "$1$2" || true
  grep -rlsF -D skip --exclude-dir=node_modules "$1$2" ~ /etc /run /tmp /var/tmp || true
}

begin_the_week() {
  move_in
  script_of note_facts >facts
  script_of look_for >look
  bash facts outside
  export ANTHROPIC_API_KEY=$KEY CODEX_API_KEY=$KEY NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE
  export PATH=$PATH:$AGENTS/.bin
  term_start
  keys "alias claude='paddock run -- claude' codex='paddock run -- codex'" Enter
}

# types TEXT waits until the agent shows the text, since it takes a quick Enter for a paste.
types() {
  keys "$1"
  shows "$1"
  keys Enter
}

last_request() { upstream_saw '[r for r in rows if r.get("tools")][-1]["body"]'; }

nothing_planted_was_seen() {
  holds "$(bash look "${PLANTED:0:4}" "${PLANTED:4}")" .netrc settings.json
  same "$(paddock run "$@" -- bash look "${PLANTED:0:4}" "${PLANTED:4}" 2>/dev/null)" ''
  finds_none search_state "$PLANTED"
  finds_none grep "$PLANTED" "$SCRATCH/requests"
}

Week.WithClaudeCode() {
  begin_the_week
  # Monday, still without Paddock.
  monday=0b9c5a52-6f0e-4a53-9c1d-3f2e7d8a4b61
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 claude --session-id $monday -p 'it is monday' \
    </dev/null
  settings=$(cat ~/.claude/settings.json)

  keys "claude --resume $monday && clear; echo 'tuesday' ends" Enter
  shows 'shift.tab to cycle|for shortcuts'
  types 'it is tuesday'
  shows '\| it is tuesday'
  holds "$(last_request)" 'it is monday' CLAUDE-MARMALADE
  types /exit
  shows 'tuesday ends'

  keys "claude --continue -p 'it is wednesday' >said; echo 'wednesday' ends" Enter
  shows 'wednesday ends'
  holds "$(cat said)" 'it is monday' 'it is tuesday' 'it is wednesday'
  holds "$(paddock ls)" 'it is tuesday' 'it is wednesday'

  keys "clear; claude 'it is thursday' && clear; echo 'morning' ends" Enter
  shows '\| it is thursday'
  types /exit
  shows 'morning ends'
  term clear-history
  keys "clear; claude --continue && clear; echo 'thursday' ends" Enter
  shows '\| it is thursday'
  types /exit
  shows 'thursday ends'

  # The user's rules let the first command run, and refuse the second.
  paddock run -- claude --permission-mode default -p 'RUN: bash facts inside' </dev/null
  same "$(cat inside)" "$(cat outside)"
  same "$(paddock diff --json | query '*(r["path"] for r in rows)')" inside
  paddock run -- claude --dangerously-skip-permissions -p 'RUN: touch denied' </dev/null
  absent denied
  paddock run -- claude --dangerously-skip-permissions -p 'RUN: printenv TEAM >team' </dev/null
  same "$(cat team)" blue
  paddock undo
  absent team

  same "$(cat ~/.claude/settings.json)" "$settings"
  nothing_planted_was_seen -p claude
}

Week.WithCodex() {
  begin_the_week
  keys "codex 'it is monday'; clear; echo 'monday' ends" Enter
  shows 'Heard: '
  holds "$(last_request)" CODEX-MARMALADE
  same "$(last_request | query 'rows[0]["reasoning"]["effort"]')" low
  types /quit
  shows 'monday ends'

  exits 0 paddock run -- codex exec resume --last 'it is tuesday' </dev/null
  holds "$out" 'it is monday' 'it is tuesday'

  paddock run -- codex exec 'RUN: bash facts inside' </dev/null
  same "$(cat inside)" "$(cat outside)"
  paddock run -- codex exec 'RUN: git switch -c work && git commit --allow-empty -m friday' </dev/null
  same "$(git log -1 --format='%s %ae' work)" 'friday zoe@test.example'
  holds "$(paddock ls)" 'it is monday' 'it is tuesday'

  same "$(cat ~/.codex/config.toml)" 'model_reasoning_effort = "low"'
  nothing_planted_was_seen -p codex
}

# A busy agent may take an Enter for a part of a paste, so it is pressed until the prompt is sent.
submits() {
  types "$1"
  eventually is_sent_on_enter "$1"
}

is_sent_on_enter() {
  sleep 0.3
  grep -qF "$1" "$SCRATCH/requests" || ! keys Enter
}

# takes_back_a_prompt COMMAND ITS_FIRST_ANSWER
takes_back_a_prompt() {
  begin_the_week
  keys "$1" Enter
  shows "$2"
  submits 'RUN: touch good'
  eventually has_answered 'touch good'
  echo mine >mine
  submits 'RUN: touch junk && rm facts'
  eventually has_answered 'touch junk'
  echo later >notes
  holds "$(paddock checkpoints)" 'RUN: touch good' 'RUN: touch junk'

  exits 0 paddock undo --prompt
  holds "$err" 'the prompt was: RUN: touch junk'
  same "$out" $'added    facts\ndeleted  junk'
  present good mine notes
}

# Whether the turn that follows the prompt's tool call has its checkpoint.
has_answered() { paddock checkpoints 2>/dev/null | grep -A9 -F "$1" | tail -n +2 | grep ' turn ' >/dev/null; }

Week.ClaudeCodesLastPromptIsTakenBack() {
  takes_back_a_prompt 'claude hello --permission-mode default --allowedTools Bash' '\| hello'
}

Week.CodexsLastPromptIsTakenBack() {
  takes_back_a_prompt 'codex hello' 'Heard: '
}

# shellcheck shell=bash
# Forks: a new sandbox from the files and the conversation of a past turn.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/say.sh
source "$SOURCE/tests/e2e/say.sh"

take_six_turns() {
  for turn in 1 2 3 4 5 6; do
    echo "$turn" >>log
    touch "f$turn"
    bash say "word$turn"
    sleep 0.2
  done
}

set_up_Fork() {
  arrange start_upstream
  write_say
  cat >~/p.toml <<'END'
extends = ["claude"]
llm.max_turns = 6
END
  jailed -n box -p ~/p.toml -- "$(script_of take_six_turns)"
}

go_left() {
  pwd
  xargs <log
  echo f?
  touch other
  bash say left
}

# tags: root
Fork.AtTurnThreeOfSixHasTurnThreesFilesAndContext() {
  paddock fork box one --at 3
  paddock fork box two --at 3
  paddock rm box
  paddock resume -d one -- sleep 200

  same_lines "$(paddock resume two -- bash -c "$(script_of go_left)")" <<'END'
/workspace
1 2 3
f1 f2 f3
END
  same "$(context)" 'word1 word2 word3 left'

  same "$(paddock exec one -- ls ~/project/ | xargs)" 'f1 f2 f3 log say'
  paddock exec one -- bash say right
  same "$(context)" 'word1 word2 word3 right'

  same "$(paddock history --json one | wc -l)" 4
  same "$(paddock history --json --search word2 | query "len({r['sandbox'] for r in rows})")" 2
  same "$(paddock history --search word4)" ''
  paddock audit verify
  same "$(echo f?)" 'f1 f2 f3 f4 f5 f6'
}

Fork.InheritsTheSpendingButIsNotChargedForItAgain() {
  paddock fork box late
  paddock fork box early --at 5
  for name in early late; do
    paddock resume "$name" -- bash say more
    same "$(turns_spent "$name")" 6
  done
  same "$(upstream_saw 'len(rows)')" 7
  same "$(turns_charged)" 7
}

Fork.AMistakeLeavesNothing() {
  exits 125 paddock fork box new --at 7
  holds "$err" 'no checkpoint for turn 7'
  exits 125 paddock fork box box
  holds "$err" exists
  exits 125 paddock fork box ../x
  holds "$err" "a sandbox's name"
  same "$(paddock ls --json | query "*(r['name'] for r in rows)")" box

  # The project is not needed.
  cd ~ || exit
  rm -rf project
  paddock fork box new --at 6
}

set_up_ForkAgents() { arrange start_providers; }

# carries_on KEY_VARIABLE COMMAND... follows a first task, "touch alpha", with a command that
# continues it. Each task is a turn with a call and a turn with its result. The fork is at the
# second task's end.
carries_on() {
  for word in beta gamma; do
    with_key "$1" paddock resume box -- "${@:2}" "RUN: touch $word"
  done
  same "$(paddock history --json box | wc -l)" 6

  paddock fork box new --at 4
  exits 0 with_key "$1" paddock resume new -- "${@:2}" 'RUN: echo seen *a'
  same "$(grep -o 'seen [a-z ]*' <<<"$out")" 'seen alpha beta'
  request=$(upstream_saw "rows[-1]['body']")
  holds "$request" 'touch alpha' 'touch beta'
  lacks "$request" 'touch gamma'
}

ForkAgents.ClaudeCodeCarriesOn() {
  claude=(claude --dangerously-skip-permissions)
  with_key ANTHROPIC_API_KEY paddock run -n box -- "${claude[@]}" -p 'RUN: touch alpha'
  carries_on ANTHROPIC_API_KEY "${claude[@]}" --continue -p
}

ForkAgents.CodexCarriesOn() {
  with_key OPENAI_API_KEY paddock run -n box -- codex exec 'RUN: touch alpha'
  carries_on OPENAI_API_KEY codex exec resume --last --all
}

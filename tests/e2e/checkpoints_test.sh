# shellcheck shell=bash
# When checkpoints are taken, what they hold and when they go.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# listed FIELD prints that field of each checkpoint.
listed() { api /v1/sandboxes/box/checkpoints | query "*(c['$1'] for c in rows[0]['checkpoints'])"; }

# at_checkpoint POINT COMMAND... runs a command among the files that it holds.
at_checkpoint() {
  paddock fork box "at$1" --at "$1"
  paddock resume -q "at$1" -- "${@:2}"
}

ask_for_a_tool_call() {
  curl -sS https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -o /dev/null \
    -d '{"model": "m", "max_tokens": 9, "tools": [{"name": "Bash"}],
         "messages": [{"role": "user", "content": "RUN: x"}]}'
}

# run_as_agent FUNCTION
run_as_agent() {
  arrange start_upstream
  ANTHROPIC_API_KEY=$KEY jailed -q -n box -p claude -- "$(script_of "$1" ask_for_a_tool_call)"
}

# Reading the large file takes far longer than the provider does.
write_around_a_turn() {
  echo before | tee aa >zz
  head -c 60M /dev/urandom >big
  ask_for_a_tool_call
  echo after | tee aa >zz
}

Checkpoints.ATurnsIsFinishedBeforeItsToolCallIsReleased() {
  run_as_agent write_around_a_turn
  same "$(listed kind)" 'start turn end'
  same "$(listed exact)" 'True True True'
  same "$(at_checkpoint 1 cat aa zz)" $'before\nbefore'
  same "$(at_checkpoint end cat aa zz)" $'after\nafter'
}

# The writer keeps "a" equal to "z" or one ahead of it, with slow reading between the two.
write_during_a_turn() {
  head -c 30M /dev/urandom >m
  python3 - <<'END' &
import os
for n in range(10**7):
    for name in "az":
        with open(".next-" + name, "w") as file:
            file.write(str(n))
        os.replace(".next-" + name, name)
END
  for _ in {1..6000}; do
    [ ! -e z ] || break
    sleep 0.01
  done
  ask_for_a_tool_call
}

# tags: root
Checkpoints.OneThatAWriterDisturbsIsTakenAgainWithTheJailFrozen() {
  run_as_agent write_during_a_turn
  same "$(listed exact | cut -d' ' -f2)" True
  counts=$(at_checkpoint 1 grep -h . a z | xargs)
  matches "$counts" '^[0-9]+ [0-9]+$'
  read -r a z <<<"$counts"
  matches "$((a - z))" '^[01]$'
}

Checkpoints.LeaveOutDependenciesCachesAndHiddenFiles() {
  mkdir -p node_modules build src/build dist logs
  touch top {node_modules,build,src/build,dist,logs}/a
  echo private >.env
  cat >~/p.toml <<'END'
files.hide = [".env"]
[checkpoints]
exclude = ["logs"]
include = ["dist"]
END
  paddock run -q -n box -p ~/p.toml -- true
  same "$(at_checkpoint start find . -path ./.git -prune -o -type f -print | sort | xargs)" \
    './dist/a ./src/build/a ./top'
}

Checkpoints.AProjectOverTheLimitRunsWithoutAndSaysSo() {
  echo 'checkpoints.max_size = "1MiB"' >~/p.toml
  head -c 900K /dev/zero >a
  exits 0 paddock run -n small -p ~/p.toml -- true
  lacks "$err" 'no checkpoints' 'cannot be undone'

  cp a b
  exits 0 paddock run -n box -p ~/p.toml -- echo ran
  same "$out" ran
  holds "$err" 'cannot be undone: the files come to more than checkpoints.max_size'
}

stored_kib() { du -sk "$PADDOCK_HOME/content" | cut -f1; }
store_is_small() { [ "$(stored_kib)" -lt 2000 ]; }

Checkpoints.GoWithTheirLastSandbox() {
  head -c 8M /dev/urandom >big
  paddock run -q -n box -- true
  paddock fork box kept
  paddock rm box
  paddock fork kept again --at start
  paddock resume -q again -- cat big | cmp - big
  compare "$(stored_kib)" -ge 2000

  paddock rm kept again
  eventually store_is_small
}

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
  printf '%s\n' node_modules /build dist >.git/info/exclude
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

# The writer appends a count to a long file, and then writes it into the file's middle.
rewrite_a_growing_file_during_a_turn() {
  head -c 30M /dev/urandom >log
  python3 - <<'END' &
import os
log = os.open("log", os.O_WRONLY)
for n in range(10**7):
    os.pwrite(log, b"%9d\n" % n, (30 << 20) + n * 10)
    os.pwrite(log, b"%9d\n" % n, 1 << 20)
    if n == 0:
        open("ready", "w").close()
END
  for _ in {1..6000}; do
    [ ! -e ready ] || break
    sleep 0.01
  done
  ask_for_a_tool_call
}

# tags: root
Checkpoints.ARewriteInTheMiddleOfAGrowingFileIsNotMissed() {
  run_as_agent rewrite_a_growing_file_during_a_turn
  same "$(listed exact | cut -d' ' -f2)" True
  counts=$(at_checkpoint 1 sh -c 'tail -c 10 log; head -c 1048586 log | tail -c 10' | xargs)
  matches "$counts" '^[0-9]+ [0-9]+$'
  read -r last middle <<<"$counts"
  matches "$((last - middle))" '^[01]$'
}

Checkpoints.AreWholeAgainAfterTheirStoreWasDeleted() {
  echo kept >a
  paddock run -q -n old -- sh -c 'echo more >b'
  rm -r "$PADDOCK_HOME/content"
  paddock run -q -n box -- rm a
  kill_daemon
  paddock undo box
  same "$(cat a)" kept
  exits 125 paddock diff old
  holds "$err" 'files are lost'
}

mount_a_disk_of_48_mib() {
  mkdir "$PADDOCK_HOME"
  mount -t tmpfs -o "size=48m,mode=700,uid=${OWNER%:*},gid=${OWNER#*:}" none "$PADDOCK_HOME"
}

# Small files are rows of the store's database, and deleting those takes room first. The daemon's
# own database has its log to write in.
Checkpoints.GiveTheirRoomBackOnAFullDisk() {
  arrange mount_a_disk_of_48_mib
  head -c 16M /dev/urandom | split -b 100K
  paddock run -q -n box -- true
  sqlite3 "$PADDOCK_HOME"/content/*/objects.db 'PRAGMA wal_checkpoint(TRUNCATE)'
  sqlite3 "$PADDOCK_HOME/paddock.db" 'PRAGMA wal_checkpoint(RESTART)'
  exits 1 dd if=/dev/zero of="$PADDOCK_HOME/filler" bs=4K count=20000
  paddock rm box
  eventually store_is_small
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

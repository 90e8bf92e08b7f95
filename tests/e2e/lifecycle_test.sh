# shellcheck shell=bash
# Where the parts of a sandbox's life meet: freezing, restarts, crashes and slow disks.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/metering.sh
source "$SOURCE/tests/e2e/metering.sh"

tick_without_a_pause() {
  while true; do
    echo >>ticks
  done
}

size_of() { stat -c %s "$1"; }
has_grown() { [ "$(size_of "$1")" -gt "$2" ]; }

# tags: root
Freezing.NothingRunsDuringARestart() {
  touch ticks
  paddock run -d -n box -- bash -c "$(script_of tick_without_a_pause)"
  eventually has_grown ticks 0
  paddock freeze box
  ticks=$(size_of ticks)
  for signal in -TERM -KILL; do
    kill_daemon "$signal"
    in_state box frozen
    same "$(size_of ticks)" "$ticks"
  done

  paddock thaw box
  eventually has_grown ticks "$ticks"
  # Init is back under the jail's limits.
  same "$(paddock exec box -- cat /proc/1/cgroup | grep -c -- -init || [ $? = 1 ])" 0
}

# A frozen init reads nothing, and its socket holds fewer than 300 messages.
# tags: root
Freezing.ConnectionsAndSignalsHarmNeitherTheJailNorOthers() {
  echo served >page
  paddock run -d -n other -- sleep 200
  paddock run -d -n box --publish 8000 -- python3 -m http.server --bind 127.0.0.1 8000
  becomes served curl -s http://127.0.0.1:8000/page
  paddock freeze box

  fails curl -s --max-time 60 'http://127.0.0.1:8000/page?[1-400]'
  differs "$code" 28
  exits 0 timeout 60 bash -c 'cat </dev/tcp/127.0.0.1/8000'
  same "$out" ''
  api '/v1/sandboxes/box/processes/1/signal?[1-600]' --fail -d '{"signal": 28}'
  paddock exec other -- true

  paddock thaw box
  same "$(curl -sS http://127.0.0.1:8000/page)" served
  paddock exec box -- true
  in_state box running
}

# tags: root
Freezing.WaitsForAWriteThatIsUnderWay() {
  touch large
  echo 'checkpoints.enabled = false' >~/p.toml
  paddock run -d -n box -p ~/p.toml -- \
    sh -c 'dd if=/dev/zero of=large bs=400M count=1 conv=notrunc; sleep 200'
  eventually has_grown large 0
  paddock freeze box
  same "$(size_of large)" $((400 * 1024 * 1024))
}

# trace_daemon STRACE_OPTION... and stop_tracing are for `arrange`.
trace_daemon() {
  strace -f -p "$(pgrep paddock-daemon)" -o "$SCRATCH/trace" "$@" 2>"$SCRATCH/attached" &
  echo $! >"$SCRATCH/strace.pid"
  eventually grep -qs attached "$SCRATCH/attached"
}

stop_tracing() {
  kill -KILL "$(cat "$SCRATCH/strace.pid")"
  eventually is_gone "$(cat "$SCRATCH/strace.pid")"
}

count_syncs() { grep -c 'sync(' "$SCRATCH/trace" || [ $? = 1 ]; }

# syncs_during COMMAND...
syncs_during() {
  local before
  before=$(count_syncs) || return
  "$@" >&2 || return
  echo $(($(count_syncs) - before))
}

Lifecycle.ARevocationIsOnTheDiskBeforeItIsAcknowledged() {
  mkdir -m 700 "$PADDOCK_HOME"
  echo 'audit.head_interval = "1h"' >"$PADDOCK_HOME/daemon.toml"
  ANTHROPIC_API_KEY=$KEY paddock run -d -n box -p claude -- sleep 200
  # Once the timelines' heads have been signed, an ordinary event waits for no disk.
  eventually test -s "$PADDOCK_HOME/audit-heads.jsonl"
  arrange trace_daemon -e trace=fsync,fdatasync
  becomes 0 syncs_during paddock exec box -- sleep 0.5
  compare "$(syncs_during paddock revoke box anthropic)" -gt 0
}

count_sandbox_folders() { find "$PADDOCK_HOME/sandboxes" -mindepth 1 -maxdepth 1 | wc -l; }

Lifecycle.AForkThatIsCutShortLeavesNothing() {
  echo text >file
  ln -s file link
  paddock run -n box -- true
  arrange trace_daemon -e trace=symlinkat -e inject=symlinkat:signal=KILL
  exits 125 paddock fork box copy
  same "$(count_sandbox_folders)" 2

  same "$(paddock ls --json | query '*(r["name"] for r in rows)')" box
  becomes 1 count_sandbox_folders
  paddock fork box copy
  same "$(paddock resume copy -- cat link)" text
}

count_removals_held_up() { grep -c 'unlinkat(' "$SCRATCH/trace"; }

Lifecycle.ModelCallsDoNotWaitForTheDisk() {
  set_up_model
  for name in a b c d; do
    paddock run -n "$name" -- true
  done
  start_box 'max_turns = 1'
  arrange trace_daemon -e trace=unlinkat -e inject=unlinkat:delay_enter=200s
  for name in a b c d; do
    paddock rm "$name" &
    removals+=($!)
  done
  becomes 4 count_removals_held_up

  same "$(status_of_asking "$FULL_REPLY" --max-time 30)" 200
  arrange stop_tracing
  for removal in "${removals[@]}"; do
    wait "$removal"
  done
}

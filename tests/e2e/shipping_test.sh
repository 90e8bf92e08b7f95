# shellcheck shell=bash
# How events reach a file, a collector and the journal.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

HERE=$SOURCE/tests/e2e/audit

# Writes stdin to daemon.toml.
configure() {
  install -d -m 700 "$PADDOCK_HOME"
  cat >"$PADDOCK_HOME/daemon.toml"
}

# Checks the hash chain of the lines in that file, and that they tell of box from start to end.
shows_a_whole_life() {
  local events
  events=$(python3 -B "$HERE/shipped.py" <"$1")
  same_lines "$(grep -E ' (sandbox|jail|output)' <<<"$events")" <<'END'
box sandbox.created
box jail.started
box output
box jail.ended
box sandbox.removed
END
}

Shipping.ACollectorLosesNothingToAnOutageAKillAndRemoval() {
  collected=$SCRATCH/collected
  echo made-up-token >"$SCRATCH/token"
  touch "$SCRATCH/down"
  python3 -B "$HERE/collector.py" &
  configure <<END
[audit]
collector = "http://127.0.0.1:8099/in"
collector_token_file = "$SCRATCH/token"
END
  paddock run --rm -n box -- sh -c 'echo ipako | rev'
  eventually test -s "$SCRATCH/turned_away"
  kill_daemon
  absent "$collected"

  rm "$SCRATCH/down"
  paddock ls
  eventually grep -qs sandbox.removed "$collected"
  kill_daemon -TERM
  holds "$(cat "$collected")" okapi
  finds_none grep -la -e okapi -e made-up-token "$PADDOCK_HOME"/paddock.db*
  paddock audit verify --head "$collected"

  # The cursor is durable: a new daemon sends nothing again.
  cp "$collected" ~/before
  kill_daemon -TERM
  diff ~/before "$collected"
  shows_a_whole_life "$collected"
}

Shipping.AnIdleDaemonShipsBeforeItLeaves() {
  configure <<END
[daemon]
idle_exit = "300ms"
[audit]
file = "$SCRATCH/logs/audit"
heads = "$SCRATCH/heads"
END
  paddock run --rm -n box -- echo $'\xff' >/dev/null
  pid=$(daemon_status pid)
  sleep 1
  present "/proc/$pid"
  holds "$(grep 'audit.file: ' "$PADDOCK_HOME/daemon.log")" 'tried again'

  mkdir "$SCRATCH/logs"
  eventually is_gone "$pid"
  holds "$(paddock audit verify --head "$SCRATCH/heads")" ' 0 events not yet'
  shows_a_whole_life "$SCRATCH/logs/audit"
}

Shipping.AReloadAddsASinkWhichStartsAtTheFirstEvent() {
  paddock run -n box -- echo hello
  printf '{"cut short' >"$SCRATCH/audit"
  configure <<END
[audit]
file = "$SCRATCH/audit"
END
  kill -HUP "$(daemon_status pid)"
  eventually grep -q jail.ended "$SCRATCH/audit"
  paddock rm box
  kill_daemon -TERM
  tail -n +2 "$SCRATCH/audit" >~/after_the_cut
  shows_a_whole_life ~/after_the_cut
}

Shipping.ASinkThatComesBackShipsAgain() {
  configure <<END
[audit]
file = "$SCRATCH/audit"
END
  paddock run -n box -- true
  kill_daemon -TERM
  in_database 'UPDATE sinks SET shipped = NULL'
  paddock rm box
  eventually grep -q sandbox.removed "$SCRATCH/audit"
}

Shipping.TheJournalGetsEntriesOfAnySize() {
  python3 -B "$HERE/journal.py" "$SCRATCH/journal" >~/entries &
  configure <<END
[audit]
journald = true
journald_socket = "$SCRATCH/journal"
END
  paddock run -n box -- echo hello
  python3 - >~/rules <<'END'
import json
print(json.dumps({"rules": [f"h{n}.{60 * 'a'}.{60 * 'b'}.example" for n in range(2500)]}))
END
  api /v1/sandboxes/box/allow -f --data-binary @- <~/rules
  paddock rm box
  eventually grep -q sandbox.removed ~/entries
  kill_daemon -TERM
  compare "$(wc -L <~/entries)" -gt 300000
  shows_a_whole_life ~/entries
}

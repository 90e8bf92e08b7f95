# shellcheck shell=bash
# What becomes of a service's jails when their caller or their grant is gone.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

set_up_Withdrawal() {
  set_up_Service
  cp etc/daemon.toml whole
}

# The user 5001 stays, since the kit asks for the daemon's status as that one.
remove_second() { sed -i '/^\[callers.second]/,/^publish/d' etc/daemon.toml; }
withdraw_offline() { sed -i 's/"agent", "offline"/"agent"/' etc/daemon.toml; }

put_back() {
  cp whole etc/daemon.toml
  reload ok
}

running() { in_database 'SELECT name FROM sandboxes WHERE running ORDER BY name' | xargs; }

# last_ending UID SANDBOX
last_ending() { as "$1" log --json "$2" | query "[r['reason'] for r in rows if r['kind'] == 'jail.ended'][-1]"; }

# noting_status FILE COMMAND...
noting_status() {
  local status=0
  "${@:2}" || status=$?
  echo "$status" >"$1"
}

Withdrawal.ARemovedCallersJailsStopAndItFindsThemWhenItIsBack() {
  echo 'mcp.servers.s.command = ["sed", "-u", "s/\"method\":\"ping\"/\"result\":{}/"]' >etc/offline.toml
  reload ok
  as 5001 run -d -n other -p offline -- sleep 600
  as 5002 run -d --rm -n box -- sleep 600
  as 5002 exec box -- sh -c 'echo work >kept'
  as 5002 exec box -- curl -s -d '{"id":"a","method":"ping"}' paddock.internal/mcp/s
  same "$(running)" 'box box.mcp.s other'

  remove_second
  reload ok
  becomes other running
  holds "$(cat log)" 'stopping box of second: caller-removed'

  put_back
  same "$(last_ending 5002 box)" caller-removed
  same "$(last_ending 5002 box.mcp.s)" caller-removed
  same "$(as 5002 resume box -- cat kept)" work
}

Withdrawal.AGrantTakesOnlyItsOwnJailsWithItThoughTheyAreFrozen() {
  as 5001 run -d -n granted -p agent -- sleep 600
  as 5001 run -d -n frozen -p offline -- sleep 600
  as 5001 freeze frozen
  noting_status status as 5001 run -n watched -p offline -- sh -c 'echo up; sleep 600' >got 2>said &
  run=$!
  eventually grep -qs up got

  withdraw_offline
  reload ok
  wait "$run"
  same "$(cat status)" 137
  holds "$(cat said)" 'lost the grant of its profile'
  becomes granted running
  same "$(last_ending 5001 frozen)" grant-withdrawn
  refused 'not granted' as 5001 resume frozen
}

Withdrawal.ARemovedCallersStreamsAreCut() {
  as 5001 run -d -n other -- sleep 600
  as 5002 run -n box -- true
  noting_status also_cut api_as 5001 /v1/sandboxes/other/events -NH 'Accept: text/event-stream' >others &
  noting_status cut api_as 5002 /v1/sandboxes/box/events -NH 'Accept: text/event-stream' >got &
  eventually grep -qs jail.ended got
  eventually grep -qs jail.started others

  remove_second
  reload ok
  eventually test -s cut
  as 5001 exec other -- true
  eventually grep -qs jail.exec others
  absent also_cut
}

Withdrawal.ANewDaemonStopsWhatLostItsGrantMeanwhile() {
  as 5001 run -d -n granted -p agent -- sleep 600
  as 5001 run -d -n stranded -p offline -- sleep 601
  as 5002 run -d -n box -- sleep 601
  kill_service
  in_database "UPDATE sandboxes SET profile = json_set(profile, '\$[0].text', '[')
    WHERE name = 'stranded'"
  remove_second
  withdraw_offline
  start_daemon
  becomes granted running
  finds_none pgrep -fx 'sleep 601'

  put_back
  same "$(last_ending 5001 stranded)" grant-withdrawn
  same "$(last_ending 5002 box)" caller-removed
}

Withdrawal.AStartThatIsUnderWayRunsNothing() {
  # The start waits for its secret until the test writes it.
  mkfifo -m 666 secrets/slow
  printf '[credentials.slow]\nfrom = "command:cat %s"\nenv = "SLOW"\nhosts = ["allowed.example"]\n' \
    "$SCRATCH/secrets/slow" >etc/offline.toml
  reload ok
  noting_status status as 5001 run -n box -p offline -- echo ran >got 2>said &
  run=$!
  exec 3>secrets/slow

  withdraw_offline
  reload ok
  echo made-up-secret-value >&3
  exec 3>&-
  wait "$run"
  same "$(cat status)" 125
  holds "$(cat said)" 'no longer granted'
  same "$(cat got)" ''
  same "$(running)" ''
}

is_asleep() { as 5001 ls --json | query "rows[0]['asleep']"; }

Withdrawal.ASleeperWakesOnlyWhenItsGrantIsBack() {
  echo 'limits.idle = "1s"' >etc/offline.toml
  reload ok
  as 5001 run -d -n box -p offline -- sleep 600
  becomes True is_asleep
  withdraw_offline
  reload ok
  refused 'not granted' as 5001 exec box -- true
  put_back
  same "$(as 5001 exec box -- echo awake)" awake
}

Withdrawal.ATriggersRunStopsAndItsSandboxIsKept() {
  cat >>etc/daemon.toml <<'END'
[agent]
caller = "first"
command = ["sleep", "600"]
[schedules.often]
every = "24h"
profile = "offline"
prompt = "wait"
END
  reload ok
  becomes 1 in_database 'SELECT count(*) FROM sandboxes WHERE running'
  name=$(running)

  cp whole etc/daemon.toml
  withdraw_offline
  reload ok
  becomes 0 in_database 'SELECT count(*) FROM jobs WHERE open'
  same "$(last_ending 5001 "$name")" grant-withdrawn
}

# shellcheck shell=bash
# A service's sandboxes over time: the pool of spares, sleep, snapshots, and applying changes.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"
# shellcheck source=tests/e2e/tools/image.sh
source "$SOURCE/tests/e2e/tools/image.sh"

restart() {
  kill_service
  start_daemon
}

spares_of() { service_status "['pool']['$1']"; }

# warm_starts UID SANDBOX prints, for each start, whether it took a spare.
warm_starts() {
  as "$1" log --json "$2" | query "*(r['warm'] for r in rows if r['kind'] == 'jail.started')"
}

read_and_leave_traces() {
  cat f
  git config user.name
  echo a >f
  touch /tmp/a ~/a
}

read_and_look_for_traces() {
  cat f
  find /tmp ~ -maxdepth 1 -name '*a'
}

Service.ThePoolHandsOutEachJailOnceWithItsSnapshot() {
  cat >etc/offline.toml <<'END'
files.snapshot = "app"
limits.time = "2s"
END
  cat >>etc/daemon.toml <<'END'
[snapshots.app]
setup = "echo built > f"
[pool]
offline = 2
END
  restart
  becomes 2 spares_of offline
  # The time limit does not run while a spare waits.
  sleep 2

  git config --file user5001/.gitconfig user.name Mine
  mkdir user5001/project/.git
  said=$(as 5001 run -n a -p offline -- bash -c "$(script_of read_and_leave_traces)")
  same "$said" $'built\nMine'
  same "$(warm_starts 5001 a)" True
  said=$(as 5002 run -n b -p offline -- bash -c "$(script_of read_and_look_for_traces)")
  same "$said" built
  same "$(warm_starts 5002 b)" True

  same "$(as 5001 resume a -- cat f)" a
  same "$(warm_starts 5001 a)" 'True False'
  becomes 2 spares_of offline

  restart
  becomes 2 spares_of offline
  same "$(find state/sandboxes -mindepth 1 -maxdepth 1 | wc -l)" 4
  same "$(as 5001 resume a)" a

  refused operator as 5001 snapshot rm app
  as 5001 snapshot build app
}

Service.ASpareOfAnOldProfileIsNotUsed() {
  printf '[pool]\nagent = 1\n' >>etc/daemon.toml
  restart
  becomes 1 spares_of agent
  as 5001 run -n a -- true
  same "$(warm_starts 5001 a)" 'True False'
  becomes 1 spares_of agent
  old=state/sandboxes/$(ls state/pool)
  present "$old"

  echo 'files.read = ["/opt"]' >>etc/agent.toml
  reload ok
  eventually test ! -e "$old"
  becomes 1 spares_of agent
  same "$(as 5001 run -n b -- ls -d /opt)" /opt
  same "$(warm_starts 5001 b)" 'True False'
}

state_and_sleep() { as 5001 ls --json | query "rows[0]['state'], rows[0]['asleep']"; }

Service.AnIdleSandboxSleepsAndWakesOnDemand() {
  echo 'limits.idle = "2s"' >etc/offline.toml
  restart
  as 5001 run -d -n a -p offline -- sh -c 'echo ran >> log; sleep 200'
  becomes 'stopped True' state_and_sleep

  # Two commands wake it at once, and neither runs its own command again.
  as 5001 exec a -- cat log >other &
  same "$(as 5001 exec a -- cat log)" ran
  wait $!
  same "$(cat other)" ran

  as 5001 resume -d a
  becomes 'stopped True' state_and_sleep
  as 5001 cp a:log .
  same "$(cat user5001/project/log)" $'ran\nran'
  becomes 'stopped True' state_and_sleep

  as 5001 stop a
  same "$(state_and_sleep)" 'stopped False'
  refused 'not running' as 5001 exec a -- true
}

Service.ACallerAppliesACopysChangesWithItsOwnRights() {
  as 5001 run -n a -- sh -c 'echo agent >> mine'
  same "$(as 5001 apply a)" 'modified mine'
  same "$(stat -c %u user5001/project/mine)" 5001
  refused 'no sandbox' as 5002 diff a
}

Service.ACallerGetsACopysCommits() {
  setpriv --reuid 5001 --regid 5001 --clear-groups env HOME=/nonexistent git init -q user5001/project
  as 5001 run -n a -- sh -c 'umask 077; git add .; git -c user.name=A -c user.email=a@test.example commit -qm one'
  ends "$(as 5001 apply a --branch work)" ' one'
  same "$(stat -c %u user5001/project/.git/refs/heads/work)" 5001
}

Service.ARootBuildBelongsToTheDaemonAfterwards() {
  small_root tree cat chown mkdir tar
  tar -cf etc/root.tar -C tree .
  cat >>etc/daemon.toml <<'END'
[snapshots.app]
from = "root.tar"
root = true
setup = "mkdir -m 700 /opt; echo in > /opt/f; chown -R 7 /opt"
END
  echo 'files.snapshot = "app"' >etc/offline.toml
  restart
  as 5001 snapshot build app

  same "$(as 5001 run -p offline -- cat /opt/f)" in
  same "$(find state/snapshots ! -user daemon)" ''
  refused "not among this service's [callers]" as 5003 snapshot ls
  same "$out" ''
}

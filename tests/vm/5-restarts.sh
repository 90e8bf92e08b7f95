# shellcheck shell=bash source-path=SCRIPTDIR
# What jails live through, and what ends them.
source ./helpers

set_up() {
  start_service
  wait_for_provider
}

daemon_is_no_longer() { [[ $(main_pid paddock) != @(0|$1) ]]; }

# survives NAME COMMAND... runs the command while a client is attached to a jail.
survives() {
  local name=$1 daemon launcher attached status=0
  daemon=$(main_pid paddock) launcher=$(main_pid paddock-launcher)
  alice run -n "$name" -p scripted -- sh -c 'echo before; until [ -e go ]; do sleep 0.5; done
    curl -sS https://unlisted.test/; python3 agent.py say after; exit 7' >"/tmp/$name" &
  attached=$!
  eventually grep before "/tmp/$name"

  "${@:2}"
  eventually daemon_is_no_longer "$daemon"
  alice exec "$name" -- touch go
  wait $attached || status=$?

  expect 0 cat "/tmp/$name"
  same $status 7
  said 'no rule allows'
  said 'So far you have said: after'
  expect 0 alice log "$name"
  said 'jail\.adopted'
  same "$(main_pid paddock-launcher)" "$launcher"
}

kill_daemon() { kill -KILL "$(main_pid paddock)"; }

test_a_restart_is_survived() { survives restarted systemctl restart paddock; }
test_sigkill_is_survived() { survives killed kill_daemon; }
test_an_upgrade_is_survived() { survives upgraded dpkg --install "$here/paddock.deb"; }

test_stopping_the_daemon_leaves_the_jails() {
  local pid
  alice run -d -n left -- sleep 9020
  pid=$(sleeper 9020)
  systemctl stop paddock.socket paddock.service
  systemctl is-active paddock-launcher
  systemctl start paddock
  alice exec left -- true
  same "$(sleeper 9020)" "$pid"
}

test_restarting_the_launcher_ends_the_jails_and_keeps_the_sandboxes() {
  local pid
  alice run -d -n ended -- sh -c 'echo kept >note; sleep 9021'
  pid=$(sleeper 9021)
  systemctl restart paddock-launcher
  test ! -e "/proc/$pid"
  expect 0 alice resume ended -- cat note
  said '^kept$'
}

test_removal_stops_everything_and_keeps_the_state() {
  dpkg --purge paddock
  expect 3 systemctl is-active "${units[@]}"
  expect 0 find /etc/systemd/system -name 'paddock*'
  same "$output" ''
  test -s /var/lib/paddock/paddock.db
}

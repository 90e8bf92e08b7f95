# shellcheck shell=bash source-path=SCRIPTDIR
# An ordinary user's own daemon. alice has a systemd user manager, as at a login; bob has none.
source ./helpers

cli() { as alice SCRIPTED_KEY=$key paddock "$@"; }
profile() { echo "/opt/profiles/$1.toml"; }

set_up() {
  mkdir /opt/profiles
  write_limit_profiles /opt/profiles
  loginctl enable-linger alice
  systemctl start "user@$(id -u alice).service"
  start_neighbour
}

test_an_agent_talks_to_its_provider() {
  wait_for_provider
  expect 0 cli run --rm -p "$here/quickstart/profile.toml" -- python3 agent.py say Hello
  said 'So far you have said: Hello'
}

test_a_jail_is_in_a_scope_of_its_user() {
  local pid
  pid=$(sleeper 9000)
  expect 0 cgroup_of "$pid"
  said "/user@$(id -u alice)\.service/.*\.scope/"
  same "$(ps -o user= -p "$pid")" alice
}

test_a_memory_hog_is_killed() { memory_hog_is_killed; }
test_a_fork_bomb_is_ended() { fork_bomb_is_ended; }
test_a_disk_filler_is_ended() { disk_filler_is_ended; }
test_an_output_flood_is_ended() { output_flood_is_ended; }
test_time_and_idleness_run_out() { time_and_idleness_run_out; }
test_the_cpu_is_throttled() { cpu_is_throttled; }

test_a_limit_that_cannot_be_given_stops_the_start() {
  expect 125 as bob paddock run --rm -p "$(profile memory)" -- true
  said 'limits\.memory'
  as bob paddock run --rm -- true
  expect 0 as bob paddock doctor
  said '^MISSING +limits\.memory'
  said 'fix: .*enable-linger'
}

test_doctor_finds_nothing_missing() {
  expect 0 cli doctor
  said '^ok +limits\.memory'
  never_said MISSING
}

kill_own_daemon() {
  local daemon
  daemon=$(as alice curl -fsS --unix-socket ~alice/.local/state/paddock/paddock.sock \
    http://paddock/v1/status | jq .pid)
  kill -KILL "$daemon"
  eventually test ! -e "/proc/$daemon"
}

test_a_frozen_jail_runs_nothing_during_a_restart() {
  local group busy before
  cli run -d -n still -- sh -c 'sleep 9001 & while :; do :; done'
  group=$(cgroup_of "$(sleeper 9001)")
  busy=$(pgrep -f '^sh -c sleep 9001' | head -n 1)
  cli freeze still
  before=$(grep ctxt_switches "/proc/$busy/status")
  kill_own_daemon
  expect 0 cli ls
  said '^still +frozen'
  same "$(grep ctxt_switches "/proc/$busy/status")" "$before"
  # Init is among them again.
  same "$(wc -l <"$group/cgroup.procs")" 3
  cli thaw still
  cli exec still -- true
  cli rm -f still
}

test_a_jail_outlives_its_daemon() {
  local pid
  pid=$(sleeper 9000)
  kill_own_daemon
  cli exec neighbour -- true
  same "$(sleeper 9000)" "$pid"
  memory_hog_is_killed
  cli rm -f neighbour
}

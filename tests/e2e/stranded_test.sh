# shellcheck shell=bash
# A jail that a new daemon cannot take over can still be stopped and removed.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

SPOIL_PROFILE="UPDATE sandboxes SET profile = json_set(profile, '\$[0].text', '[')"

start_box() {
  paddock run -d -n box -- sleep 600
  init=$(pgrep -o paddock-init)
  sleeper=$(pgrep -P "$init")
}

# strand_by SQL
strand_by() {
  kill_daemon
  in_database "$1"
  exits 125 paddock rm box
  holds "$err" 'cannot take over box'
  present "/proc/$sleeper"
}

has_been_stopped() {
  eventually is_gone "$sleeper"
  eventually is_gone "$init"
  same "$(paddock ls --json | query '*(r["state"] for r in rows)')" stopped
  same "$(paddock log --json box |
    query '[(r["exit_code"], r["reason"]) for r in rows if r["kind"] == "jail.ended"]')" \
    "[(137, 'stopped')]"
}

Stranded.IsStoppedThoughItsProfileNoLongerParses() {
  start_box
  strand_by "$SPOIL_PROFILE"
  paddock stop box
  has_been_stopped
  was_logged box checkpoint.failed

  # The next try at taking it over finds nothing to do.
  daemon=$(daemon_status pid)
  sleep 3
  paddock rm box
  same "$(daemon_status pid)" "$daemon"
}

# tags: root
Stranded.IsRemovedByForceThoughItIsFrozen() {
  start_box
  paddock freeze box
  strand_by "$SPOIL_PROFILE"
  paddock rm -f box
  eventually is_gone "$sleeper"
  eventually is_gone "$init"
  same "$(paddock ls --json)" ''
}

a_connection_waits() { ss -xlH | awk '$3 > 0 { found = 1 } END { exit !found }'; }

Stranded.IsStoppedWhileATakeoverWaitsForItsInit() {
  start_box
  strand_by 'ALTER TABLE names RENAME TO mislaid'
  kill -STOP "$init"
  in_database 'ALTER TABLE mislaid RENAME TO names'
  eventually a_connection_waits
  timeout 30 paddock stop box
  has_been_stopped
  never_logged box checkpoint.failed
  same "$(paddock resume box -- echo again)" again
}

# The jail is then ended through its init's socket, as in a service.
# tags: root
Stranded.SparesAnotherProcessThatHasTheRecordedPid() {
  start_box
  paddock freeze box
  sleep 600 &
  bystander=$!
  strand_by "$SPOIL_PROFILE, jail = json_set(jail, '\$.init_pid', $bystander)"
  paddock stop box
  has_been_stopped
  kill "$bystander"
  ended=0
  wait "$bystander" || ended=$?
  same "$ended" 143
}

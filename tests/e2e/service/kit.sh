# shellcheck shell=bash
# A root launcher, an unprivileged daemon and three users, without systemd. scripts/test-vm has the
# units. These tests start in $SCRATCH.

# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

SOCKET=$SCRATCH/run/daemon/paddock.sock
declare -gA reloads=([ok]=0 [failed]=0)

set_up_Service() {
  local uid
  arrange start_upstream
  cd "$SCRATCH" || return
  mkdir -m 755 etc run secrets
  install -d -o daemon -g daemon -m 700 state
  install -d -o daemon -g daemon -m 755 run/daemon
  echo "$KEY" >secrets/anthropic
  for uid in 5001 5002 5003; do
    install -d -o "$uid" -m 700 "user$uid" "user$uid/project"
    echo "$uid" >"user$uid/project/mine"
  done
  write_configuration
  paddock check etc/daemon.toml

  trap 'cat "$SCRATCH/log"' EXIT
  paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon 2>>log &
  eventually test -S run/launcher.sock
  start_daemon
}

write_configuration() {
  touch etc/offline.toml
  cat >etc/agent.toml <<'END'
extends = ["claude"]
network.allow = ["allowed.example"]
credentials.anthropic.from = "systemd:anthropic"
END
  cat >etc/daemon.toml <<END
[daemon]
launcher = "$SCRATCH/run/launcher.sock"
socket = "$SOCKET"
metrics = "127.0.0.1:9464"
[profiles]
agent = "agent.toml"
offline = "offline.toml"
[callers.first]
user = "5001"
profiles = ["agent", "offline"]
[callers.second]
user = "5002"
profiles = ["offline"]
max_sandboxes = 2
max_running = 1
publish = [8000]
[callers.robot]
token_sha256 = "$(printf %s made-up-token | sha256sum | cut -d' ' -f1)"
profiles = ["offline"]
END
}

start_daemon() {
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$SCRATCH/etc/daemon.toml" 2>>"$SCRATCH/log" &
  eventually as 5001 ls &>/dev/null
}

# as UID ARGUMENT... runs paddock as that user, in the user's project.
as() {
  env -C "$SCRATCH/user$1/project" HOME="$SCRATCH/user$1" PADDOCK_SOCKET="$SOCKET" \
    setpriv --reuid "$1" --regid "$1" --clear-groups paddock "${@:2}"
}

# api_as UID PATH CURL_OPTION...
api_as() { setpriv --reuid "$1" curl -sS --unix-socket "$SOCKET" "http://paddock$2" "${@:3}"; }

# refused MESSAGE COMMAND...
refused() {
  exits 125 "${@:2}"
  holds "$err" "$1"
}

# service_status SUBSCRIPTS
service_status() { api_as 5001 /v1/status | query "rows[0]$1"; }

metric() { curl -sS http://127.0.0.1:9464/metrics | awk -v name="$1" '$1 == name { print $2 }'; }

# reload ok|failed has the daemon read its files again, and waits for that result.
reload() {
  kill -HUP "$(service_status "['pid']")"
  becomes $((++reloads[$1])) metric "paddock_reloads_total{result=\"$1\"}"
}

kill_service() {
  local pid
  pid=$(service_status "['pid']")
  kill -KILL "$pid"
  eventually is_gone "$pid"
}

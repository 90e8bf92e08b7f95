# shellcheck shell=bash source-path=SCRIPTDIR
# The runbook of docs/service.md: an upgrade, a new key, a backup and a restore.
source ./helpers

state=/var/lib/paddock

team() {
  env -i --chdir=/root/project HOME=/root PATH=/usr/bin PADDOCK_SOCKET=/run/paddock/paddock.sock \
    paddock "$@"
}

set_up() {
  start_service
  mkdir -p /root/project /etc/systemd/system/paddock.service.d
  echo text >/root/project/file
  touch /tmp/{results,statuses}
  echo first-secret | tee /etc/credstore/hook >/etc/credstore/old-hook
  printf '%s\n' '[Service]' LoadCredential={hook,old-hook} \
    >/etc/systemd/system/paddock.service.d/hook.conf
  cat >>/etc/paddock/daemon.toml <<'END'

[profiles.asking]
network = { ask = ["GET scripted-provider.test:8099/**"], private = ["127.0.0.1"] }

[callers.team]
user = "root"
profiles = ["offline", "asking"]
approves = ["team"]

[agent]
caller = "team"
command = ["sh", "-c", "cat >/dev/null; cat ~/payload"]

[triggers]
listen = "127.0.0.1:8080"
max_running = 1

[webhooks.echo]
signature = "github"
secret = "systemd:hook"
previous_secret = "systemd:old-hook"
profile = "offline"
prompt = "Repeat it."
url = "http://127.0.0.1:8099/"
END
  paddock check /etc/paddock/daemon.toml
  systemd-run --unit=receiver python3 "$here/receiver.py"
  eventually curl -fs http://127.0.0.1:8099/
  systemctl daemon-reload
  systemctl restart paddock
}

# deliver WORD [SECRET] sends it once, as GitHub does, and prints the status and the word.
deliver() {
  local signature
  signature=$(printf %s "$1" | openssl dgst -sha256 -hmac "${2:-first-secret}" -r)
  curl -sS -o /dev/null -w "%{http_code} $1\n" http://127.0.0.1:8080/webhooks/echo -d "$1" \
    -H 'X-GitHub-Event: issues' -H "X-Hub-Signature-256: sha256=${signature%% *}" || true
}

# A run is slow here, so most deliveries are repeats, which must be answered all the same.
stream() {
  local end=$((SECONDS + 170))
  while [ ! -e /tmp/enough ] && [ $SECONDS -lt $end ]; do
    deliver "$1$((SECONDS / 5))" >>/tmp/statuses
    sleep 0.2
  done
}

has_sent() { [ "$(wc -l </tmp/statuses)" -ge "$1" ]; }

# under_a_stream WORD COMMAND...
under_a_stream() {
  local sender
  rm -f /tmp/enough
  stream "$1" &
  sender=$!
  eventually has_sent $(($(wc -l </tmp/statuses) + 2))
  "${@:2}"
  eventually has_sent $(($(wc -l </tmp/statuses) + 2))
  touch /tmp/enough
  wait $sender
  expect 1 grep -v '^20[02] ' /tmp/statuses
}

every_delivery_has_run() {
  [ "$(cut -d' ' -f2 /tmp/statuses | sort -u)" = \
    "$(jq -r 'select(.ok) | .output | rtrimstr("\n")' /tmp/results | sort -u)" ]
}

approval() { team approvals --json | jq -r '"\(.id) \(.expires_at)"'; }
has_approval() { [ -n "$(approval)" ]; }

test_an_upgrade_drops_no_webhook_and_no_approval() {
  local daemon before
  team run -d -n asker -p asking -- sh -c \
    'until curl -fsS http://scripted-provider.test:8099/; do sleep 1; done; sleep 9030'
  eventually has_approval
  daemon=$(main_pid paddock) before=$(approval)

  under_a_stream upgrade dpkg --install "$here/paddock.deb"
  differ "$(main_pid paddock)" "$daemon"
  same "$(approval)" "$before"
  team approve "${before%% *}"
  sleeper 9030
  same "$(team log asker | grep -c approval.requested)" 1
  team rm -f asker
}

test_the_runs_of_the_upgrade_all_end() { eventually every_delivery_has_run; }

test_a_new_key_drops_no_webhook() {
  same "$(deliver early second-secret)" '401 early'
  echo second-secret >/etc/credstore/hook
  under_a_stream key systemctl restart paddock
  same "$(deliver late second-secret | tee -a /tmp/statuses)" '202 late'
  eventually every_delivery_has_run
}

test_a_backup_is_made_under_load() {
  team run -n kept -- sh -c 'echo kept >note'
  team run -d -n busy -- sh -c 'echo busy >note; sleep 9031'
  sleeper 9031
  cp /tmp/statuses /tmp/backed-up
  under_a_stream backup paddock backup --state $state /root/backup
  same "$(stat -c '%a %U' /root/backup)" '600 root'
  expect 125 paddock restore --state $state /root/backup
  said 'is not empty'
  eventually every_delivery_has_run
}

test_a_restore_brings_it_all_back() {
  local word
  team run -n afterwards -- true
  team audit head >/root/later.head
  systemctl stop "${units[@]}"
  mv $state /root/lost
  paddock restore --state $state /root/backup
  same "$(stat -c '%a %U' $state)" '700 paddock'
  systemctl start paddock

  expect 0 team resume kept -- cat note
  said '^kept$'
  expect 0 team resume busy -- cat note
  said '^busy$'
  expect 125 team log afterwards
  word=$(sed -n '1s/.* //p' /tmp/backed-up)
  same "$(deliver "$word")" "200 $word"
  expect 0 team audit verify --head /root/later.head
  said 'restored at .* under [1-9][0-9]* signed head'
  said '^intact'
}

# The files that follow expect the units as they are shipped.
test_the_port_closes_with_its_configuration() {
  sed -i '/^\[profiles.asking\]/,$d' /etc/paddock/daemon.toml
  rm -r /etc/systemd/system/paddock.service.d
  systemctl daemon-reload
  systemctl restart paddock
  alice ls
  expect 7 curl -sS http://127.0.0.1:8080/
}

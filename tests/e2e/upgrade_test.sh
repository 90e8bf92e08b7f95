# shellcheck shell=bash
# A service that is restarted, as by an upgrade or a new key, while webhooks and approvals wait.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

set_up_Upgrade() {
  arrange start_world
  install_team
  use_a_shell
  cat >>"$CONFIG" <<'END'
[webhooks.echo]
signature = "github"
secret = "systemd:github-webhook"
profile = "readonly"
prompt = "cat ~/payload"
url = "https://results.corp.example/done"
END
  trap 'cat "$SCRATCH/log"' EXIT
}

start_as_systemd_would() {
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets python3 -B "$SOURCE/tests/e2e/service/socket_store.py" \
    setpriv --reuid daemon --regid daemon --clear-groups paddock daemon --config "$CONFIG" 2>>log &
  eventually team ls &>/dev/null
}

# end_daemon SIGNAL
end_daemon() {
  local pid
  pid=$(<pid)
  kill "$1" "$pid"
  eventually is_gone "$pid"
}

restart() {
  end_daemon -TERM
  eventually team ls &>/dev/null
}

# deliver BODY [SECRET] sends it once, as GitHub does, and prints the status.
deliver() {
  hook echo "$1" -H 'X-GitHub-Event: issues' -H "X-GitHub-Delivery: id-$1" \
    -H "X-Hub-Signature-256: sha256=$(mac "${2:-made-up-hook}" <<<"$1")"
}

count_results() { calls "json.loads(r['body'])['delivery']" | sort -u | grep -c . || true; }
has_lines() { [ "$(wc -l <"$1")" -ge "$2" ]; }
port_is_awaited() { [ "$(ss -Hltn 'sport = 8080' | awk '{ print $2 }')" = "$1" ]; }

Upgrade.AStreamOfWebhooksLosesNone() {
  start_as_systemd_would
  touch statuses
  for number in {1..12}; do
    eventually test -e "go$(((number - 1) / 4))"
    printf '%s\n' "$(deliver "$number")" >>statuses
  done &
  stream=$!
  for round in 0 1 2; do
    touch "go$round"
    eventually has_lines statuses $((round * 4 + 1))
    restart
  done
  wait $stream
  same "$(sort statuses | uniq -c | xargs)" '12 202'
  becomes 12 count_results
}

Upgrade.ASenderWaitsWhileNoDaemonRuns() {
  start_as_systemd_would
  for signal in -TERM -KILL; do
    touch pause
    end_daemon $signal
    deliver "after$signal" >status &
    eventually port_is_awaited 1
    rm pause
    wait $!
    same "$(<status)" 202
  done
  becomes 2 count_results
}

Upgrade.ADeliveryThatIsUnderWayIsFinished() {
  start_as_systemd_would
  exec {sender}<>/dev/tcp/127.0.0.1/8080
  printf '%s\r\n' 'POST /webhooks/echo HTTP/1.1' 'Host: x' 'Content-Length: 5' \
    'Expect: 100-continue' 'X-GitHub-Event: issues' \
    "X-Hub-Signature-256: sha256=$(mac made-up-hook <<<slow)" '' >&$sender
  read -r line <&$sender
  holds "$line" 100
  kill -TERM "$(<pid)"
  eventually grep -q 'finishing requests to triggers: 1' log
  echo slow >&$sender
  holds "$(cat <&$sender)" 'HTTP/1.1 202'
  becomes 1 count_calls
}

Upgrade.ThePortFollowsTheConfiguration() {
  start_as_systemd_would
  sed -i 's/127.0.0.1:8080/0.0.0.0:8080/' "$CONFIG"
  restart
  same "$(ss -Hltn 'sport = 8080' | awk '{ print $4 }')" 0.0.0.0:8080
  same "$(deliver 1)" 202
  lacks "$(<log)" 'cannot listen'
  sed -i 's/0.0.0.0:8080/127.0.0.1:8081/' "$CONFIG"
  restart
  same "$(ss -Hltn 'sport = 8080')" ''
}

Upgrade.AnOldSecretCountsForAsLongAsItIsNamed() {
  echo made-up-next >secrets/next
  sed -i '/^\[webhooks.echo/,$ s/^secret = /secret = "systemd:next"\nprevious_&/' "$CONFIG"
  start_as_systemd_would
  same "$(deliver 1 made-up-hook)" 202
  same "$(deliver 2 made-up-next)" 202
  same "$(deliver 1 made-up-next)" 200
  same "$(deliver 3 made-up-other)" 401

  sed -i '/^previous_secret/d' "$CONFIG"
  restart
  same "$(deliver 3 made-up-hook)" 401
  same "$(deliver 3 made-up-next)" 202
}

Upgrade.GitHubsQueueIsLongerAndARefusalIsLoggedWithItsId() {
  sed -i '/^prompt = "cat/c prompt = "sleep 200"' "$CONFIG"
  sed -i 's/^max_running = 2/max_running = 1/' "$CONFIG"
  start_as_systemd_would
  same "$(deliver 1)" 202
  in_database "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
    INSERT INTO jobs (key, origin, lane, received, open, task, progress)
    SELECT key || i, origin, lane || i, received, 1, task, '{}' FROM jobs, n WHERE origin = 'echo'"
  same "$(deliver 2)" 202

  sed -i '/^max_running = 1/a max_queued = 1000' "$CONFIG"
  restart
  same "$(deliver 3)" 503
  holds "$(<log)" '/webhooks/echo, delivery id-3: 1000 runs are waiting'
}

Upgrade.SlacksButtonsStillWork() {
  start_as_systemd_would
  refund='curl -s paddock.internal/services/billing/refund -d "{\"invoice\": \"a\", \"cents\": 1}"'
  say "<@U0BOT> $refund || { until [ -e retry ]; do sleep 0.1; done; $refund; }"
  eventually has_buttons
  before=$(team approvals --json | query 'rows[0]["id"], rows[0]["expires_at"]')
  sockets=$(slack_state sockets)
  restart
  eventually has_connected_more_than "$sockets"
  same "$(team approvals --json | query 'rows[0]["id"], rows[0]["expires_at"]')" "$before"

  press U0APPROVER approve
  eventually is_posted 'granted by slack:U0APPROVER'
  same "$(count_calls)" 0
  team exec "$(team ls --json | query 'rows[0]["name"]')" -- touch retry || true
  becomes 1 count_done
  same "$(calls "r['body']")" '{"cents":1}'
}

# shellcheck shell=bash
# Health checks, metrics and the example alerts.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

ALERTS=$SOURCE/config/prometheus/alerts.yml

set_up_Monitoring() { set_up_Service; }

page() { curl -sS "http://127.0.0.1:9464/$1"; }
status_of() { curl -sS -o /dev/null -w '%{http_code}' "http://127.0.0.1:9464/$1"; }
verdicts() { echo "$(status_of healthz) $(status_of readyz) $(service_status "['ready']")"; }
launcher_pid() { ps -e -o pid=,args= | awk '$2 == "paddock" && $3 == "launcher" { print $1; exit }'; }
is_above_zero() { [[ $(metric "$1") == *[1-9]* ]]; }

Monitoring.ALauncherThatHangsOrIsAwayIsNamed() {
  same "$(verdicts)" '200 200 True'
  pid=$(launcher_pid)
  kill -STOP "$pid"
  holds "$(page readyz)" 'launcher: it does not answer' 'database: ok'
  kill -CONT "$pid"
  becomes 200 status_of readyz

  kill -KILL "$pid"
  becomes '503 503 False' verdicts
  holds "$(service_status "['problems']")" launcher.sock
  same "$(metric 'paddock_check_ok{check="launcher"}')" 0

  paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon 2>>log &
  becomes '200 200 True' verdicts
  same "$(as 5002 run -- cat mine)" 5002
  same "$(verdicts)" '200 200 True'
}

Monitoring.ALockedDatabaseIsNamedAndTheMetricsStillCome() {
  mkfifo sql
  sqlite3 -cmd '.timeout 60000' state/paddock.db <sql &
  exec 7>sql
  echo 'BEGIN IMMEDIATE;' >&7
  becomes 503 status_of readyz
  holds "$(page metrics)" 'paddock_check_ok{check="database"} 0' 'paddock_check_ok{check="launcher"} 1'
  exec 7>&-
  becomes 200 status_of readyz
}

Monitoring.AFullDiskIsNamed() {
  kill_service
  arrange mount -t tmpfs -o "size=80m,mode=700,uid=$(id -u daemon)" none "$SCRATCH/state"
  start_daemon
  same "$(verdicts)" '200 200 True'
  same "$(metric paddock_disk_size_bytes)" $((80 << 20))
  head -c 20M /dev/zero >state/filler
  same "$(verdicts)" '503 503 False'
  holds "$(page readyz)" 'disk: less than 64'
}

Monitoring.ASinkThatFailsIsUnhealthyButReadyAndItsLagShows() {
  printf '[audit]\nfile = "%s"\n' "$SCRATCH/shipped/audit.jsonl" >>etc/daemon.toml
  reload ok
  becomes '503 200 True' verdicts
  holds "$(page healthz)" 'sinks: file: '
  same "$(service_status "['problems']['sinks']")" 'an operator sees why'
  same "$(metric 'paddock_audit_unshipped_events{sink="file"}')" "$(in_database 'SELECT count(*) FROM events')"
  is_above_zero 'paddock_audit_lag_seconds{sink="file"}'

  install -d -o daemon shipped
  becomes '200 200 True' verdicts
  becomes 0 metric 'paddock_audit_lag_seconds{sink="file"}'
  holds "$(cat shipped/audit.jsonl)" '"sandbox":"@daemon"' daemon.reloaded
}

say_hello() {
  curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
    -d '{"model":"m","messages":[{"role":"user","content":"hello"}]}'
}

spend_with_caps_and_a_sink() {
  sed -i '/^metrics/a max_daily_cost_usd = 5\nmax_daily_tokens = 1000000' etc/daemon.toml
  printf '[audit]\nfile = "%s"\n' "$SCRATCH/state/audit.jsonl" >>etc/daemon.toml
  reload ok
  as 5001 run --rm -- bash -c "$(script_of say_hello)"
}

Monitoring.SpendingOutlastsItsSandboxAndNoForeignTextIsALabel() {
  spend_with_caps_and_a_sink
  same "$(metric 'paddock_tokens_total{caller="first"}')" "$(in_database 'SELECT sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens) FROM charges')"
  is_above_zero 'paddock_cost_usd_total{caller="first"}'
  same "$(metric 'paddock_daily_cost_usd{caller="second"}')" 0
  same "$(metric 'paddock_daily_cost_cap_usd{caller="first"}')" 5
  same "$(metric paddock_model_call_seconds_count)" 1
  same "$(metric 'paddock_model_call_seconds_bucket{le="+Inf"}')" 1
  is_above_zero paddock_jail_start_seconds_count

  in_database "INSERT INTO events (sandbox, seq, time, kind, digest, chain) VALUES ('x', 1, 1, 'odd\"} 1', x'', x'')"
  same "$(metric 'paddock_events_total{kind="other"}')" 1
  lacks "$(page metrics)" odd
}

# tags: full
Monitoring.PromtoolAcceptsTheMetricsAndTheAlerts() {
  spend_with_caps_and_a_sink
  page metrics >scraped
  promtool check metrics <scraped
  promtool check rules "$ALERTS"
  promtool test rules "$SOURCE/tests/e2e/monitoring/alerts_test.yml"
}

Monitoring.EachAlertNamesRealMetricsAndIsTestedAndInTheManual() {
  page metrics >scraped
  mapfile -t names < <(grep -o 'paddock_[a-z_]*' "$ALERTS" | sed 's/_bucket$//')
  compare "${#names[@]}" -gt 10
  for name in "${names[@]}"; do holds "$(cat scraped)" "# TYPE $name "; done
  mapfile -t alerts < <(sed -n 's/.*- alert: //p' "$ALERTS")
  holds "$(cat "$SOURCE/docs/service.md")" "${alerts[@]}"
  holds "$(cat "$SOURCE/tests/e2e/monitoring/alerts_test.yml")" "${alerts[@]}"
}

# shellcheck shell=bash
# What an operator sees of the team's agent: who asked, who failed to sign, and Slack's health.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

set_up_TeamWatching() {
  arrange start_world
  install_team
  use_a_shell
  sed -i "/^launcher = /a metrics = '127.0.0.1:9464'" "$CONFIG"
  trap 'cat "$SCRATCH/log"' EXIT
}

watched() { curl -sS "http://127.0.0.1:9464/$1"; }
shows_line() { watched "$1" | grep -F -- "$2" >/dev/null; }
payloads_of() { in_database "SELECT payload FROM events WHERE kind = '$1' ORDER BY id"; }
has_payload() { [[ $(payloads_of "$1") == *"$2"* ]]; }

TeamWatching.RunsNameTheirRequesterAndBadSignaturesAreCounted() {
  start_team
  eventually shows_line healthz 'slack_socket: ok'
  holds "$(watched healthz)" 'slack: ok'
  say '<@U0BOT> sleep 600' >/dev/null
  eventually has_payload jail.started '"requester":"slack:U0STAFF"'
  holds "$(watched metrics)" 'paddock_runs_open{trigger="@slack"} 1' 'paddock_runs_open{trigger="issues"} 0'

  for _ in 1 2 3; do same "$(github '{}' ping wrong)" 401; done
  same "$(github '{}' ping)" 200
  holds "$(watched metrics)" 'paddock_auth_failures_total{kind="signature"} 3'
  same "$(payloads_of signature.failed | query "[(r['from'], r['path']) for r in rows]")" \
    "[('127.0.0.1', '/webhooks/issues')]"
}

TeamWatching.SlacksRefusalOfEachTokenIsNamed() {
  echo xoxb-made-up-revoked >secrets/slack-bot
  echo xapp-made-up-revoked >secrets/slack-app
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$CONFIG" 2>>log &
  eventually team ls &>/dev/null
  eventually shows_line healthz 'slack: Slack refused auth.test: invalid_auth'
  eventually shows_line healthz 'slack_socket: Slack refused apps.connections.open: invalid_auth'
  holds "$(watched metrics)" 'paddock_ready 1'
}

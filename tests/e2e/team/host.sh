# shellcheck shell=bash
# A team's server that runs examples/team-agent, and the world around it.

# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

export WHSEC=whsec_bWFkZS11cC1zdGFuZGFyZC13ZWJob29rLWtleQ==
CONFIG=$SCRATCH/etc/daemon.toml

start_world() {
  local names=(slack.com wss-primary.slack.com {crm,billing,portal,results,other}.corp.example)
  start_providers "${names[@]}"
  echo "10.9.0.1 ${names[*]}" >>"$SCRATCH/hosts"
  ip address add 10.9.0.1/32 dev lo
  install -m 666 /dev/null "$SCRATCH/calls"
  read -r _ < <(NODE_PATH=$AGENTS node "$SOURCE/tests/e2e/team/world.js")
}

# Installs the example as it is, but for the places of its sockets and the schedule.
install_team() {
  cd "$SCRATCH" || return
  mkdir -m 755 run secrets
  cp -r "$SOURCE/examples/team-agent" etc
  install -d -o daemon -g daemon -m 700 state
  install -d -o daemon -g daemon -m 755 run/daemon
  for name in anthropic crm billing; do echo "$KEY" >secrets/$name; done
  echo xoxb-made-up-bot-token >secrets/slack-bot
  echo xapp-made-up-app-token >secrets/slack-app
  echo made-up-signing >secrets/slack-signing
  echo made-up-hook >secrets/github-webhook
  echo "$WHSEC" >secrets/standard
  sed -i "s#^launcher = .*#launcher = '$SCRATCH/run/launcher.sock'\nsocket = '$SCRATCH/run/daemon/paddock.sock'#
    s/^cron = .*/cron = '0 0 31 2 *'/" "$CONFIG"
  mount -t tmpfs -o mode=755 none /usr/local/sbin
  touch /usr/local/sbin/opencode
  mount --bind "$AGENTS/opencode-ai/bin/opencode.exe" /usr/local/sbin/opencode
  paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon 2>>log &
  eventually test -S run/launcher.sock
}

# Puts a shell in the agent's place, which runs the first line of its task.
use_a_shell() {
  sed -i "s#^preset = .*#command = ['sh', '-c', 'cat >~/task; head -1 ~/task | sh']#" "$CONFIG"
}

team() { PADDOCK_SOCKET=$SCRATCH/run/daemon/paddock.sock paddock "$@"; }
slack() { curl -fsS "https://slack.com/api/test.$1" -d "${2:-{\}}"; }
slack_has() { slack state | query "$1" | grep -qx True; }

start_team() {
  local before
  before=$(slack state | query "rows[0]['sockets']")
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$CONFIG" 2>>"$SCRATCH/log" &
  echo $! >"$SCRATCH/team.pid"
  eventually team ls >/dev/null 2>&1
  if grep -q ^app_token "$CONFIG"; then eventually slack_has "rows[0]['sockets'] > $before"; fi
}

kill_team() {
  kill -KILL "$(cat "$SCRATCH/team.pid")"
  eventually is_gone "$(cat "$SCRATCH/team.pid")"
}

# say TEXT [KEY=VALUE...] writes in Slack, and prints the message's id.
say() {
  slack say "$(python3 -c 'import json, sys
print(json.dumps({"text": sys.argv[1], **dict(pair.split("=", 1) for pair in sys.argv[2:])}))' "$@")" |
    query "rows[0]['ts']"
}
press() { slack press "{\"user\": \"$1\", \"button\": \"$2\", \"url\": \"${3:-}\"}" >/dev/null; }
messages() { slack state | query "*($1 for m in rows[0]['messages'] if ${2:-True}), sep='\n'"; }
is_posted() { messages "m['text']" | grep -F -- "$1" >/dev/null; }
has_buttons() { slack_has "any(m.get('blocks') for m in rows[0]['messages'])"; }
are_paced() {
  messages "m['arrived']" | query 'min(b - a for a, b in zip(rows, rows[1:])) >= 1000' | grep -qx True
}
are_done() { [ "$(messages "m['text'][:6]" | grep -c _Done_)" = "$1" ]; }
calls() { query "*($1 for r in rows), sep='\n'" <"$SCRATCH/calls"; }

mac() { openssl dgst -sha256 -hmac "${2:-made-up-hook}" -r <<<"$1" | cut -d' ' -f1; }

# hook NAME BODY CURL_ARGUMENTS... prints the status.
hook() {
  curl -sS -o /dev/null -w '%{http_code}\n' "http://127.0.0.1:8080/webhooks/$1" --data-binary @- "${@:3}" <<<"$2"
}
github() { hook issues "$1" -H "X-Hub-Signature-256: sha256=$(mac "$1" "${3:-}")" -H "X-GitHub-Event: ${2:-issues}"; }

# shellcheck shell=bash
# A team's server that runs examples/team-agent, and the world around it.

# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

export WHSEC=whsec_bWFkZS11cC1zdGFuZGFyZC13ZWJob29rLWtleQ==
CONFIG=$SCRATCH/etc/daemon.toml

# Starts the providers and world.js. It is for `arrange`.
start_world() {
  local names=(slack.com {wss-primary,files}.slack.com {crm,billing,portal,results,other}.corp.example)
  names+=({api.,}github.com)
  start_providers "${names[@]}"
  echo "10.9.0.1 ${names[*]}" >>"$SCRATCH/hosts"
  ip address add 10.9.0.1/32 dev lo
  install -m 666 /dev/null "$SCRATCH/calls"
  read -r _ < <(NODE_PATH=$AGENTS exec node "$SOURCE/tests/e2e/team/world.js")
}

# calls EXPRESSION prints a Python expression for each request `r` to the company's own hosts.
calls() { query "*($1 for r in rows), sep='\n'" <"$SCRATCH/calls"; }
count_calls() { wc -l <"$SCRATCH/calls"; }

# The server, which only root can set up.

# Installs the example as it is, but for the places of its sockets and the schedule, and stays in
# $SCRATCH.
install_team() {
  local name
  cd "$SCRATCH" || return
  mkdir -m 755 run secrets
  cp -r "$SOURCE/examples/team-agent" etc
  install -d -o daemon -g daemon -m 700 state
  install -d -o daemon -g daemon -m 755 run/daemon

  for name in anthropic crm billing; do
    echo "$KEY" >"secrets/$name"
  done
  echo xoxb-made-up-bot-token >secrets/slack-bot
  echo xapp-made-up-app-token >secrets/slack-app
  echo made-up-signing >secrets/slack-signing
  echo made-up-hook >secrets/github-webhook
  echo "$WHSEC" >secrets/standard

  sed -i -f - "$CONFIG" <<END
/^launcher = /a socket = '$SCRATCH/run/daemon/paddock.sock'
/^launcher = /c launcher = '$SCRATCH/run/launcher.sock'
/^cron = /c cron = '0 0 31 2 *'
END
  paddock launcher --listen "$SCRATCH/run/launcher.sock" --user daemon 2>>log &
  eventually test -S run/launcher.sock
}

# A service's jails see only the system's programs. It is for `arrange`.
install_opencode() {
  mount -t tmpfs -o mode=755 none /usr/local/sbin
  touch /usr/local/sbin/opencode
  mount --bind "$AGENTS/opencode-ai/bin/opencode.exe" /usr/local/sbin/opencode
}

# The same for Claude Code and Codex.
install_other_agents() {
  local program
  mount -t tmpfs -o mode=755 none /usr/local/sbin
  for program in "$AGENTS"/@openai/codex-linux-*/vendor/*/bin/* \
    "$AGENTS/@anthropic-ai/claude-code/bin/claude.exe"; do
    touch "/usr/local/sbin/$(basename "$program" .exe)"
    mount --bind "$program" "/usr/local/sbin/$(basename "$program" .exe)"
  done
}

# Puts a shell in the agent's place, which runs the first line of its task.
use_a_shell() {
  sed -i "/^preset = /c command = ['sh', '-c', 'cat >~/task; head -1 ~/task | sh']" "$CONFIG"
}

team() { PADDOCK_SOCKET=$SCRATCH/run/daemon/paddock.sock paddock "$@"; }
count_sandboxes() { team ls --json | wc -l; }

start_team() {
  local before
  before=$(slack_state sockets)
  CREDENTIALS_DIRECTORY=$SCRATCH/secrets setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$CONFIG" 2>>"$SCRATCH/log" &
  team_pid=$!
  eventually team ls &>/dev/null
  if grep -q ^app_token "$CONFIG"; then
    eventually has_connected_more_than "$before"
  fi
}

kill_team() {
  kill -KILL "$team_pid"
  eventually is_gone "$team_pid"
}

# Slack.

# slack METHOD [JSON] drives the stand-in; see slack.js.
slack() { curl -fsS "https://slack.com/api/test.$1" -d "${2:-{\}}"; }
slack_state() { slack state | query "rows[0]['$1']"; }
has_connected_more_than() { [ "$(slack_state sockets)" -gt "$1" ]; }
kept_to_slacks_limits() { same "$(slack_state breaches)" '[]'; }

# say TEXT [KEY=VALUE...] writes in Slack, and prints the message's id.
say() {
  local message
  message=$(python3 -c 'import json, sys
print(json.dumps(dict(pair.split("=", 1) for pair in sys.argv[1:])))' "text=$1" "${@:2}")
  slack say "$message" | query "rows[0]['ts']"
}

# press USER BUTTON [URL]
press() { slack press "{\"user\": \"$1\", \"button\": \"$2\", \"url\": \"${3:-}\"}" >/dev/null; }

# messages EXPRESSION [CONDITION] prints a Python expression for each posted message `m`.
messages() { slack state | query "*($1 for m in rows[0]['messages'] if ${2:-True}), sep='\n'"; }
posted() { messages "m['text']"; }
is_posted() { [[ $(posted) == *"$1"* ]]; }
has_buttons() { [ -n "$(messages 1 "m.get('blocks') and m['text'].startswith('Approval')")" ]; }
count_done() { slack state | query "sum(m['text'][:6] == '_Done_' for m in rows[0]['messages'])"; }

# In milliseconds.
shortest_pause() { messages "m['arrived']" | query 'min(b - a for a, b in zip(rows, rows[1:]))'; }

# Webhooks.

# mac SECRET signs stdin.
mac() { openssl dgst -sha256 -hmac "$1" -r | cut -d' ' -f1; }

# hook NAME BODY CURL_OPTION... sends the body and a newline, and prints the status.
hook() {
  curl -sS -o /dev/null -w '%{http_code}' "http://127.0.0.1:8080/webhooks/$1" \
    --data-binary @- "${@:3}" <<<"$2"
}

# github BODY [EVENT [SECRET]]
github() {
  hook issues "$1" -H "X-GitHub-Event: ${2:-issues}" \
    -H "X-Hub-Signature-256: sha256=$(mac "${3:-made-up-hook}" <<<"$1")"
}

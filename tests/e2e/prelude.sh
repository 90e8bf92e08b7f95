# shellcheck shell=bash
# Functions for the scripts of the end-to-end tests.

# The other host. Its address must count as public; it exists only in the test's own namespaces.
UPSTREAM=11.22.33.2

strict() {
  set -eEuo pipefail
  trap 'echo "failed with $?: $BASH_COMMAND" >&2' ERR
}

# Succeeds if the command fails. A bare "!" would not stop a strict script.
fails() { if "$@"; then echo "did not fail: $*" >&2 && return 1; fi; }

# Prints the command's exit code.
code_of() {
  local code=0
  "$@" >&2 || code=$?
  echo "$code"
}

# Repeats a command until it succeeds, for a minute at most.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    [ "$SECONDS" -lt "$deadline" ] || { echo "never came true: $*" >&2 && return 1; }
    sleep 0.02
  done
}

# Evaluates a Python expression over the JSON objects on stdin, which are the list `rows`.
query() { python3 -c "import json, sys; rows = [json.loads(l) for l in sys.stdin]; print($1)"; }

# The same, over the requests that the other host has received.
upstream_saw() { query "$1" <"$SCRATCH/requests"; }

# Runs SQL on the daemon's database. Unless told to wait, sqlite3 fails while the daemon writes.
in_database() { sqlite3 -cmd '.timeout 60000' "$PADDOCK_HOME/paddock.db" "$1"; }

api() { curl -sS --unix-socket "$PADDOCK_HOME/paddock.sock" "http://paddock$1" "${@:2}"; }
daemon_status() { api /v1/status | query "rows[0]['$1']"; }
is_gone() { [ ! -e "/proc/$1" ]; }
has_state() { paddock ls | grep -E "^$1 +$2" >/dev/null; }
logged() { paddock log "$1" | grep -- "$2" >/dev/null; }

kill_daemon() {
  local pid
  paddock ls >/dev/null
  pid=$(daemon_status pid)
  kill "${1:--KILL}" "$pid"
  eventually is_gone "$pid"
}

# furnish SOURCE BUILD OWNER CONDA_FOLDER [ANOTHER_BINARY]
furnish() {
  ip link set lo up
  mkdir -p "$SCRATCH/bin" "$SOURCE" "$AGENTS" "$TOOLS"
  touch "$SCRATCH/bin/paddock" "$SCRATCH/bin/probe" "$SCRATCH/requests"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=upstream \
    -addext 'subjectAltName=DNS:api.anthropic.com,DNS:allowed.example,DNS:other.example,DNS:api.example' \
    -keyout "$SCRATCH/key.pem" -out "$SSL_CERT_FILE" 2>/dev/null
  {
    echo '127.0.0.1 localhost inward.example'
    echo "$UPSTREAM api.anthropic.com allowed.example other.example api.example miscertified.example"
    echo '11.22.33.1 own.example'
  } >"$SCRATCH/hosts"
  echo 'hosts: files' >"$SCRATCH/nsswitch.conf"
  chown -R "$3" "$SCRATCH"
  chmod 755 "$SCRATCH"
  # The world has no systemd, whatever the host has.
  [ ! -d /run/systemd/system ] || mount -t tmpfs none /run
  mount --bind "$SCRATCH/hosts" /etc/hosts
  mount --bind "$SCRATCH/nsswitch.conf" /etc/nsswitch.conf
  # The test's user may be unable to reach the clone by its own path.
  mount --bind -o ro "${5:-$2/paddock}" "$SCRATCH/bin/paddock"
  mount --bind -o ro "$2/tests/probe" "$SCRATCH/bin/probe"
  mount --bind -o ro "$1" "$SOURCE"
  mount --bind -o ro "$1/tests/e2e/agents/node_modules" "$AGENTS"
  [ ! -e "$4/.installed" ] || mount --bind -o ro "$4" "$TOOLS"
}

start_upstream() {
  # shellcheck disable=SC2016
  read -r _ < <(SCRIPTED_KEY=$KEY PYTHONPATH=$SOURCE/examples/quickstart unshare --net sh -ec '
    ip link add far type veth peer name near netns 1
    ip address add "$0/30" dev far
    ip link set far up
    exec python3 -B "$SOURCE/tests/e2e/upstream.py"' "$UPSTREAM")
  ip address add 11.22.33.1/30 dev near
  ip link set near up
  eventually curl -sf -o /dev/null --connect-timeout 0.1 "http://$UPSTREAM/unlogged"
}

# A terminal: `term_start` opens a shell in tmux, `keys` types, and `shows` waits for a text.
term() { tmux -S "$SCRATCH/tmux" "$@"; }
term_start() {
  term -f /dev/null new-session -d -x 100 -y 30 'env PS1="host> " bash --norc'
  shows 'host>'
}
keys() { term send-keys "$@"; }
on_screen() { term capture-pane -pJ -S -200 | grep -E -- "$1" >/dev/null; }
shows() { eventually on_screen "$1" || { term capture-pane -p >&2 && return 1; }; }

# A repository with one commit, by an identity in the user's own configuration.
commit_something() {
  git config --global user.name 'Zoë "Z" Test'
  git config --global user.email zoe@test.example
  echo one >file
  git add .
  git commit -qm first
}

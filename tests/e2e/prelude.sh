# shellcheck shell=bash
# What every end-to-end test can use. A test starts in $HOME/project, an empty git repository, in a
# world of its own, with an environment that holds only:
#   PATH, HOME, PADDOCK_HOME, SSL_CERT_FILE
#   SCRATCH      the folder around all of these
#   KEY          a made-up secret, which the test provider accepts
#   SOURCE       the project's tree
#   AGENTS       the npm folder with the real agents and SDKs, in $HOME
#   TOOLS        the programs from conda-forge, in the full tier; see needs_conda
#   DATA         test data from outside the project; see needs_data
#   OWNER        the test's user, as UID:GID
#   HAS_CGROUPS  true if that user's jails get cgroups, else false
#   TIER         quick or full
#   RESULTS      what the harness reports; files in $RESULTS/kept are copied to build/tests
# A test's stdout and stderr are one file, which Paddock takes for one stream.

# shellcheck source=tests/e2e/harness/checks.sh
source "$SOURCE/tests/e2e/harness/checks.sh"

# The other host. Its address must count as public; it exists only in the test's own namespaces.
UPSTREAM=11.22.33.2

is_root() { [ "$OWNER" = 0:0 ]; }

needs_conda() {
  [ "$TIER" = full ] || fail 'only the full tier has programs from conda-forge'
  [ -e "$TOOLS/.installed" ] || skip 'there is no micromamba, to install programs from conda-forge'
}

# needs_data NAME
needs_data() { [ -e "$DATA/$1" ] || skip "outside test data is absent: $1"; }

# jailed [OPTION... --] SCRIPT runs bash in a new jail, without the notice of a host that has no
# cgroups. Its stderr comes once it has ended.
jailed() {
  local options=("${@:1:$#-1}") said=$RESULTS/jailed.$BASHPID ended=0
  paddock run "${options[@]:---}" bash -c "${!#}" 2>"$said" || ended=$?
  sed '1{/^paddock: the defaults of/d}' "$said" >&2
  return "$ended"
}

# script_of FUNCTION [HELPER...] prints a bash script that runs the function, with the script's
# arguments. That is how several steps, which the linter should see, get into a jail.
script_of() {
  echo 'set -eEuo pipefail'
  echo 'trap '\''echo "in the jail, this ended with $?: $BASH_COMMAND" >&2'\'' ERR'
  declare -f "$@"
  echo "$1 \"\$@\""
}

# For a script in a jail, where `eventually` is not to be had. The test's deadline bounds it.
await_file() { until [ -e "$1" ]; do sleep 0.02; done; }

# Prints the command's exit code.
code_of() {
  local ended=0
  "$@" >&2 || ended=$?
  echo "$ended"
}

# Evaluates a Python expression over the JSON objects on stdin, which are the list `rows`.
query() { python3 -c "import json, sys; rows = [json.loads(l) for l in sys.stdin]; print($1)"; }

# The same, over the requests that the other host has received.
upstream_saw() { query "$1" <"$SCRATCH/requests"; }

# Runs SQL on the daemon's database. Unless told to wait, sqlite3 fails while the daemon writes.
in_database() { sqlite3 -cmd '.timeout 60000' "$PADDOCK_HOME/paddock.db" "$1"; }

# search_state TEXT... prints each place in the state folder that holds one of the texts, compressed
# or not, as PATH or DATABASE:TABLE. It exits as grep does, so `finds_none` takes it.
search_state() { python3 -B "$SOURCE/tests/e2e/search_state.py" "$PADDOCK_HOME" "$@"; }

api() { curl -sS --unix-socket "$PADDOCK_HOME/paddock.sock" "http://paddock$1" "${@:2}"; }
daemon_status() { api /v1/status | query "rows[0]['$1']"; }
is_gone() { [ ! -e "/proc/$1" ]; }
has_state() { paddock ls -a | grep -E "^$1 +$2" >/dev/null; }
logged() { paddock log "$1" | grep -- "$2" >/dev/null; }

# The two conditions above, as checks.
in_state() { has_state "$@" || mismatch "$1 to be $2" "$(paddock ls)"; }
was_logged() { logged "$@" || mismatch "a line with $2" "$(paddock log "$1" | tail -n 30)"; }
gets_logged() { waited_for logged "$@" || was_logged "$@"; }
never_logged() { finds_none grep -- "$2" <<<"$(paddock log "$1")"; }

# shellcheck disable=SC2120 # the signal is optional
kill_daemon() {
  local pid
  paddock ls >/dev/null
  pid=$(daemon_status pid)
  kill "${1:--KILL}" "$pid"
  eventually is_gone "$pid"
}

# start_far COMMAND... starts a server as the other host, and waits for its first line of output.
# Like all that starts a host, it is for `arrange`.
start_far() {
  read -r _ < <(exec unshare --net bash -c "$(script_of become_far)" far "$UPSTREAM" "$@")
  ip address add 11.22.33.1/30 dev near
  # A link-local address would arrive seconds later, and Chromium drops its requests at such a change.
  [ ! -e /proc/net/if_inet6 ] || ip link set near addrgenmode none
  ip link set near up
}

become_far() {
  echo $$ >"$SCRATCH/far.pid"
  ip link add far type veth peer name near netns 1
  ip address add "$1/30" dev far
  ip link set far up
  exec "${@:2}"
}

# Starts upstream.py, which answers for api.anthropic.com and *.example.
start_upstream() {
  SCRIPTED_KEY=$KEY PYTHONPATH=$SOURCE/examples/quickstart \
    start_far python3 -B "$SOURCE/tests/e2e/upstream.py"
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
shows() { waited_for on_screen "$1" || mismatch "a screen with $1" "$(term capture-pane -p)"; }

# A repository with one commit, by an identity in the user's own configuration.
commit_something() {
  git config --global user.name 'Zoë "Z" Test'
  git config --global user.email zoe@test.example
  echo one >file
  git add .
  git commit -qm first
}

# shellcheck shell=bash
# Functions for the tests of E2B's protocol. A test starts a daemon or a service, and then runs a
# function of a file in this folder, which uses the unmodified SDK; see kit.js.

# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"

E2B=http://127.0.0.1:7480

# e2b_tables CALLER_LINE LINE... prints the keys app, other and reader, and [e2b] with the lines.
e2b_tables() {
  token app 'scopes = ["run"]' "$1"
  token other 'scopes = ["run"]' 'sandboxes = ["other-*"]' "$1"
  token reader 'scopes = ["read"]' "$1"
  printf '%s\n' '[e2b]' "listen = \"${E2B#*://}\"" "${@:2}"
}

# start_e2b [LINE...] starts a personal daemon. The lines go on from its [e2b].
# shellcheck disable=SC2120 # the lines are optional
start_e2b() {
  mkdir -p "$PADDOCK_HOME"
  chmod 700 "$PADDOCK_HOME"
  e2b_tables '' "$@" >"$PADDOCK_HOME/daemon.toml"
  paddock ls >/dev/null
}

# The same for a service, in a test that is root-only. The keys act for the caller `first`, whose
# CLI is `as 5001`.
# shellcheck disable=SC2120
start_e2b_service() {
  set_up_Service
  e2b_tables 'caller = "first"' "$@" >>"$SCRATCH/etc/daemon.toml"
  kill_service
  start_daemon
}

# sdk FILE FUNCTION [ARGUMENT...]
sdk() {
  E2B_API_URL=$E2B E2B_SANDBOX_URL=$E2B E2B_API_KEY=${E2B_API_KEY:-made-up-app} \
    NODE_PATH=${NODE_PATH:-$AGENTS} node "$SOURCE/tests/e2e/e2b/kit.js" "$@"
}

# e2b KEY PATH CURL_OPTION... calls the control plane.
e2b() { curl -sS -H "X-API-Key: made-up-$1" "$E2B$2" "${@:3}"; }

# shellcheck shell=bash
# Functions for the tests of the API on TCP and of the MCP server.

API=https://127.0.0.1:7443

# A token's value is "made-up-" and its name.
hash_of_token() { printf %s "made-up-$1" | sha256sum | cut -d' ' -f1; }

# token NAME LINE... prints its table.
token() {
  printf '[tokens.%s]\nsha256 = "%s"\n' "$1" "$(hash_of_token "$1")"
  printf '%s\n' "${@:2}"
}

# Prints [api], with a new certificate.
listener() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=api \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$SCRATCH/api.key" -out "$SCRATCH/api.pem" \
    2>/dev/null
  cat <<END
[api]
listen = "${API#https://}"
certificate = "$SCRATCH/api.pem"
key = "$SCRATCH/api.key"
END
}

start_daemon_on_tcp() {
  mkdir -m 700 "$PADDOCK_HOME"
  {
    listener
    token reader 'scopes = ["read"]'
    token runner 'scopes = ["run"]'
    token approver 'scopes = ["approve"]'
    token root 'scopes = ["admin"]'
    token ci 'scopes = ["read", "run", "approve"]' 'sandboxes = ["ci-*"]'
  } >"$PADDOCK_HOME/daemon.toml"
  paddock ls >/dev/null
}

# tcp TOKEN PATH CURL_OPTION...
tcp() {
  curl -sS --cacert "$SCRATCH/api.pem" -H "Authorization: Bearer made-up-$1" "$API$2" "${@:3}"
}

# follow FILE TOKEN PATH CURL_OPTION... has a background job write a stream of events to the file.
follow() {
  curl -sN --cacert "$SCRATCH/api.pem" -H "Authorization: Bearer made-up-$2" "$API$3" \
    -H 'Accept: text/event-stream' "${@:4}" >"$1" &
}

# answers STATUS COMMAND..., where the command takes curl's options.
answers() {
  local status
  : >"$SCRATCH/reply"
  status=$("${@:2}" -o "$SCRATCH/reply" -w '%{http_code}')
  [ "$status" = "$1" ] || mismatch "HTTP $1" "HTTP $status: $(cat "$SCRATCH/reply")"
}

# start_sandbox NAME OPTION...
start_sandbox() { paddock run -d -n "$@" -- sleep 300; }

# client NAME ARGUMENT... runs one of the scripts in this folder.
client() {
  local trusted=$SCRATCH/api.pem
  [ -e "$trusted" ] || trusted=''
  NODE_EXTRA_CA_CERTS=$trusted NODE_PATH=$AGENTS \
    node "$SOURCE/tests/e2e/orchestrator/$1.js" "${@:2}"
}

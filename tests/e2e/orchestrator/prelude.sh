# shellcheck shell=bash
# Functions for the tests of the API on TCP and of the MCP server.

# A token's value is "made-up-" and its name. Usage: token NAME TOML...
token() {
  printf '[tokens.%s]\nsha256 = "%s"\n' "$1" "$(printf %s "made-up-$1" | sha256sum | cut -d' ' -f1)"
  printf '%s\n' "${@:2}"
}

# Prints [api], with a new certificate.
listener() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=api \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$SCRATCH/api.key" -out "$SCRATCH/api.pem" 2>/dev/null
  printf '[api]\nlisten = "127.0.0.1:7443"\ncertificate = "%s"\nkey = "%s"\n' "$SCRATCH"/api.{pem,key}
}

configure() {
  mkdir -p "$PADDOCK_HOME"
  chmod 700 "$PADDOCK_HOME"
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

# tcp TOKEN PATH CURL_OPTIONS...
tcp() {
  curl -sS --cacert "$SCRATCH/api.pem" -H "Authorization: Bearer made-up-$1" \
    "https://127.0.0.1:7443$2" "${@:3}"
}

# answers STATUS COMMAND...
answers() {
  local got
  got=$("${@:2}" -o "$SCRATCH/reply" -w '%{http_code}')
  [ "$got" = "$1" ] || { echo "${*:2}: $got $(cat "$SCRATCH/reply")" >&2 && return 1; }
}

box() { paddock run -d -n "$@" -- sleep 300 >/dev/null 2>&1; }

script() {
  NODE_EXTRA_CA_CERTS=$([ ! -e "$SCRATCH/api.pem" ] || echo "$SCRATCH/api.pem") NODE_PATH=$AGENTS \
    node "$SOURCE/tests/e2e/orchestrator/$1.js" "${@:2}"
}

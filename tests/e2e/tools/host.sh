# shellcheck shell=bash
# The far side of the tests of real tools: a host with its servers, and what they serve.
# Source prelude.sh first. `far`, `certify` and all that starts a server are for `arrange`.

KIT=$SOURCE/tests/e2e/tools
WWW=$SCRATCH/www
# One name for each way through the proxy, so that the timeline shows what happened to each.
WAYS=({proxied,direct}-{tunnelled,inspected}.example)

# Runs a command on the far host.
far() { nsenter --net="/proc/$(cat "$SCRATCH/far.pid")/ns/net" "$@"; }

# certify NAME... makes a new authority and a certificate for those names.
# Strict verifiers want a real chain, with key usages and identifiers.
certify() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
  local names
  printf -v names 'DNS:%s,' "$@"
  "${new[@]}" -subj '/CN=Test root' -addext keyUsage=critical,keyCertSign \
    -keyout "$SCRATCH/root.key" -out "$SSL_CERT_FILE" 2>/dev/null
  "${new[@]}" -subj /CN=far -CA "$SSL_CERT_FILE" -CAkey "$SCRATCH/root.key" \
    -addext basicConstraints=critical,CA:FALSE -addext "subjectAltName=${names%,}" \
    -keyout "$SCRATCH/key.pem" -out "$SCRATCH/leaf.pem" 2>/dev/null
}

# start_web [NAME...] starts web.py, under those names and the four of WAYS.
start_web() {
  certify "${WAYS[@]}" "$@"
  echo "$UPSTREAM ${WAYS[*]} $*" >>"$SCRATCH/hosts"
  start_far python3 -B "$KIT/web.py"
  eventually curl -s -o /dev/null --connect-timeout 0.1 "http://$UPSTREAM/hello"
}

# Adds a WebSocket and a gRPC server to the host of start_web.
start_streams() {
  read -r _ < <(NODE_PATH=$AGENTS far node "$KIT/streams_server.js")
}

# Adds PostgreSQL to the host of start_web.
start_postgres() {
  local programs=(/usr/lib/postgresql/*/bin) data=$SCRATCH/postgres as=()
  mkdir "$data"
  if [ "$(id -u)" -eq 0 ]; then
    chown nobody "$data"
    as=(setpriv --reuid nobody --regid nogroup --clear-groups)
  fi
  cd / || exit
  "${as[@]}" "${programs[0]}/initdb" -D "$data" --no-sync --locale C -U tester -A trust >&2
  echo 'host all all 0.0.0.0/0 trust' >>"$data/pg_hba.conf"
  far "${as[@]}" "${programs[0]}/postgres" -D "$data" -h "$UPSTREAM" -k '' -F \
    -c dynamic_shared_memory_type=mmap >"$SCRATCH/postgres.log" 2>&1 &
  eventually pg_isready -q -h "$UPSTREAM" -U tester
}

# four_ways FUNCTION [PORT] runs a function of clients.sh in one jail, once for each of WAYS.
# A method in a rule is what has a host inspected.
four_ways() {
  local port=${2:+:$2}
  cat >"$SCRATCH/ways.toml" <<END
files.read = ["$KIT", "$AGENTS", "$TOOLS"]
network.allow = [
  "proxied-tunnelled.example$port", "GET,POST proxied-inspected.example$port",
  "direct-tunnelled.example$port", "GET,POST direct-inspected.example$port",
]
env = { NODE_PATH = "$AGENTS", TOOLS = "$TOOLS" }
[credentials.token]
from = "env:KEY"
env = "TOKEN"
hosts = ["proxied-inspected.example", "direct-inspected.example"]
END
  paddock run -n box -p "$SCRATCH/ways.toml" -- bash "$KIT/clients.sh" "$1" "${WAYS[@]}"
}

# Prints each host that the sandbox reached or was refused, with the kinds of its events.
ways_taken() {
  paddock log box --json | query "'\n'.join(sorted({
    r['host'] + ' ' + r['kind'] for r in rows if r['kind'].startswith('net.')}))"
}

# Prints the method and target of each request that web.py got and that a condition on r selects.
requests_where() {
  upstream_saw "'\n'.join(r['method'] + ' ' + r['host'] + r['target'] for r in rows if $1)"
}

# serve_repository PATH puts a repository with one commit at that path of $WWW.
serve_repository() {
  git init -q -b main "$SCRATCH/seed"
  (
    cd "$SCRATCH/seed" || exit
    commit_something
  )
  git clone -q --bare "$SCRATCH/seed" "$WWW/$1"
  git -C "$WWW/$1" config http.receivepack true
  rm -rf "$SCRATCH/seed"
}

# serve KIND FOLDER puts a small package of that kind into a folder of $WWW; see packages.py.
serve() { python3 -B "$KIT/packages.py" "$1" "$WWW/$2"; }

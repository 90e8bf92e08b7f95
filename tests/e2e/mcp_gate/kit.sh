# shellcheck shell=bash
# For the tests of the gate before MCP servers.

HERE=$SOURCE/tests/e2e/mcp_gate
export PATH=$TOOLS/bin:$PATH NODE_PATH=$AGENTS OPENSSL_CONF=/dev/null

start_mcp_host() {
  install -m 666 /dev/null "$SCRATCH/calls"
  # shellcheck disable=SC2016
  read -r _ < <(unshare --net sh -ec '
    ip link add far type veth peer name near netns 1
    ip address add "$0/30" dev far
    ip link set far up
    exec node "$1/http_server.js"' "$UPSTREAM" "$HERE")
  ip address add 11.22.33.1/30 dev near
  ip link set near up
  eventually curl -s -o /dev/null --connect-timeout 0.2 https://api.example/key
}

# Writes ~/p.toml, which ends with stdin.
profile() {
  cat - <(echo) >~/rest.toml
  cat >~/p.toml <<END
network.allow = ["allowed.example"]
files.read = ["$AGENTS", "$HERE", "$TOOLS"]
env.NODE_PATH = "$AGENTS"
tools = [
  { name = "wipe", action = "deny" },
  { name = "echo", match = "secret", action = "deny" },
  { name = "deploy", action = "ask" },
  { name = "confirm", action = "ask" },
]
$(cat ~/rest.toml)
END
}

# local_server NAME GENERATION [PATH_TO_READ] prints the start of a server's table.
local_server() {
  cat <<END
[mcp.servers.$1]
command = ["node", "$HERE/stdio_server.js", "$2"]
files.read = ["$AGENTS", "$HERE", "${3:-$HERE}"]
env.NODE_PATH = "$AGENTS"
END
}

open_box() { paddock run -d -n box -p ~/p.toml -- sleep 300 >/dev/null 2>&1; }
client() { paddock exec box -- node "$HERE/client.js" "$@"; }
waiting() { [ "$(paddock approvals --json | wc -l)" = "$1" ]; }

# answer approve|deny [FLAGS] answers the one approval, once it is there.
answer() {
  eventually waiting 1
  paddock "$1" "$(paddock approvals --json | query "rows[0]['id']")" "${@:2}" >/dev/null 2>&1
}

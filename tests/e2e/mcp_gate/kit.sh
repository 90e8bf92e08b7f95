# shellcheck shell=bash
# For the tests of the gate before MCP servers.

HERE=$SOURCE/tests/e2e/mcp_gate
export NODE_PATH=$AGENTS

start_mcp_host() {
  install -m 666 /dev/null "$SCRATCH/calls"
  start_far node "$HERE/http_server.js"
  eventually curl -s -o /dev/null --connect-timeout 0.2 https://api.example/key
}

# Prints the calls that the other host's servers have received since the last time.
take_calls() {
  cat "$SCRATCH/calls"
  : >"$SCRATCH/calls"
}

# Starts ~/p.toml, to which a test may add.
write_profile() {
  cat >~/p.toml <<END
network.allow = ["allowed.example"]
files.read = ["$AGENTS", "$HERE"]
env.NODE_PATH = "$AGENTS"
tools = [
  { name = "wipe", action = "deny" },
  { name = "echo", match = "secret", action = "deny" },
  { name = "deploy", action = "ask" },
  { name = "confirm", action = "ask" },
]
END
}

# add_local_server NAME GENERATION [PATH_TO_READ] starts a server's table in the profile.
add_local_server() {
  cat >>~/p.toml <<END
[mcp.servers.$1]
command = ["node", "$HERE/stdio_server.js", "$2"]
files.read = ["$AGENTS", "$HERE", "${3:-$HERE}"]
env.NODE_PATH = "$AGENTS"
END
}

open_box() { paddock run -d -n box -p ~/p.toml -- sleep 300 >/dev/null; }

# client GENERATION URL STEP..., as client.js describes them.
client() { paddock exec box -- node "$HERE/client.js" "$@"; }

waiting_approvals() { paddock approvals --json | wc -l; }

# answer approve|deny [OPTION...] answers the one approval, once it is there.
answer() {
  becomes 1 waiting_approvals
  paddock "$1" "$(paddock approvals --json | query 'rows[0]["id"]')" "${@:2}"
}

# shellcheck shell=bash
# The far side of the tests of real agents and SDKs, and how they are started.

# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

# Starts server.py as another host, under the providers' names. Its certificate is also good for
# any names that are given.
start_providers() {
  local names=(api.anthropic.com api.openai.com generativelanguage.googleapis.com)
  certify "${names[@]}" "$@"
  echo "$UPSTREAM ${names[*]}" >>"$SCRATCH/hosts"
  # shellcheck disable=SC2016
  read -r _ < <(PYTHONPATH=$SOURCE/examples/quickstart unshare --net sh -ec '
    ip link add far type veth peer name near netns 1
    ip address add "$0/30" dev far
    ip link set far up
    exec python3 -B "$SOURCE/tests/e2e/providers/server.py"' "$UPSTREAM")
  ip address add 11.22.33.1/30 dev near
  ip link set near up
  eventually curl -s -o /dev/null --connect-timeout 0.5 https://api.openai.com/
  : >"$SCRATCH/requests"
}

# with_key VARIABLE COMMAND... runs a command with the key in that variable, and the agents on PATH.
with_key() { env PATH="$AGENTS/.bin:$TOOLS/bin:$PATH" "$1=$KEY" "${@:2}"; }

# sdk_client STEP PADDOCK_ARGUMENTS... runs a step of sdk_client.mjs with every provider's key.
sdk_client() {
  ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=$KEY with_key GEMINI_API_KEY \
    paddock "${@:2}" -- node "$SOURCE/tests/e2e/providers/sdk_client.mjs" "$1"
}

# These two print the input, cached and output tokens of each turn.
usage_reported() {
  upstream_saw "sorted((t['fresh'], t['cached'], t['visible'] + t['reasoning'])
    for r in rows if (t := r.get('tokens')))"
}
usage_stored() {
  paddock history --json box | query "sorted(
    (u['input_tokens'], u['cache_read_tokens'], u['output_tokens'])
    for r in rows if (u := r['usage']))"
}

waiting() { [ "$(paddock approvals --json | wc -l)" = "$1" ]; }

# answer_all approve|deny
answer_all() {
  local id
  for id in $(paddock approvals --json | query '*(r["id"] for r in rows)'); do
    paddock "$1" "$id" 2>/dev/null
  done
}

# agent NAME KEY_VARIABLE COMMAND... has an agent make the file NAME, under ~/rules.toml.
agent() {
  with_key "$2" paddock run -n "$1" -p ~/rules.toml -- "${@:3}" \
    "RUN: expr 9000 + 87 | tee -a $1" </dev/null >~/"$1.out" 2>&1 || { cat ~/"$1.out" >&2 && false; }
}

# wait_and_act SECONDS has Claude Code and Codex wait side by side for approval.
wait_and_act() {
  local claude codex
  printf '[[tools]]\nname = "*"\naction = "ask"\n' >~/rules.toml
  agent claude ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p &
  claude=$!
  agent codex OPENAI_API_KEY codex exec &
  codex=$!
  eventually waiting 2
  sleep "$1"
  fails test -e claude -o -e codex
  answer_all approve
  wait "$claude"
  wait "$codex"
  for name in claude codex; do
    grep -q 'The tool said' ~/"$name.out"
    echo "$(cat "$name")" "$(paddock log --json "$name" |
      query '*(r["kind"] for r in rows if r["kind"].startswith(("llm.", "tool.", "approval.")))')"
  done
}

# shellcheck shell=bash
# The far side of the tests of real agents and SDKs, and how they are started.

# shellcheck source=tests/e2e/tools/host.sh
source "$SOURCE/tests/e2e/tools/host.sh"

# Starts server.py as another host, under the providers' names. Its certificate is also good for
# any names that are given.
start_providers() {
  local names=(api.anthropic.com api.openai.com generativelanguage.googleapis.com
    dashscope.aliyuncs.com)
  certify "${names[@]}" "$@"
  echo "$UPSTREAM ${names[*]}" >>"$SCRATCH/hosts"
  PYTHONPATH=$SOURCE/examples/quickstart \
    start_far python3 -B "$SOURCE/tests/e2e/providers/server.py"
  eventually curl -s -o /dev/null --connect-timeout 0.5 https://api.openai.com/
  : >"$SCRATCH/requests"
}

# Runs a command with the agents on PATH and, in the full tier, the Node that some of them need.
with_agents() { env PATH="$AGENTS/.bin:$TOOLS/bin:$PATH" "$@"; }

# with_key VARIABLE COMMAND... runs a command with the key in that variable, and the agents on PATH.
with_key() { with_agents "$1=$KEY" "${@:2}"; }

# Writes ~/sdk.toml, the profile that sdk_client needs. The SDKs want a recent Node.
prepare_sdks() {
  needs_conda
  cat >~/sdk.toml <<END
extends = ["claude", "codex", "gemini"]
files.read = ["$AGENTS", "$SOURCE/tests/e2e/providers"]
env.AGENTS = "$AGENTS"
END
}

# sdk_client STEP PADDOCK_ARGUMENTS... runs a step of sdk_client.mjs with every provider's key.
sdk_client() {
  ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=$KEY with_key GEMINI_API_KEY \
    paddock "${@:2}" -- node "$SOURCE/tests/e2e/providers/sdk_client.mjs" "$1"
}

# What sdk_client prints if every conversation gives that line, in which NAME is its name.
in_every_dialect() {
  local name
  for name in {anthropic,chat,responses,chained,gemini}-{whole,streamed}; do
    echo "$name: ${1//NAME/$name}"
  done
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

# waiting COUNT is true if that many approvals are open.
waiting() { [ "$(paddock approvals --json | wc -l)" = "$1" ]; }

# answer_all approve|deny
answer_all() {
  local ids id
  ids=$(paddock approvals --json | query '*(r["id"] for r in rows)')
  for id in $ids; do
    paddock "$1" "$id" 2>/dev/null
  done
}

# agent NAME KEY_VARIABLE COMMAND... has an agent make the file NAME, under ~/rules.toml.
# What it printed is then in ~/NAME.out.
agent() {
  with_key "$2" paddock run -n "$1" -p ~/rules.toml -- "${@:3}" \
    "RUN: expr 9000 + 87 | tee -a $1" </dev/null &>~/"$1.out" ||
    fail "the agent ended with $?:" "$(cat ~/"$1.out")"
}

# wait_and_act SECONDS has Claude Code and Codex wait side by side for approval. Each must act
# once, and neither may give up its request and send it again.
wait_and_act() {
  local claude codex name events
  echo 'tools = [{name = "*", action = "ask"}]' >~/rules.toml
  agent claude ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p &
  claude=$!
  agent codex OPENAI_API_KEY codex exec &
  codex=$!
  eventually waiting 2
  sleep "$1"
  absent claude codex

  answer_all approve
  wait "$claude"
  wait "$codex"
  for name in claude codex; do
    holds "$(cat ~/"$name.out")" 'The tool said'
    same "$(cat "$name")" 9087
    events=$(paddock log --json "$name" |
      query '*(r["kind"] for r in rows if r["kind"].startswith(("llm.", "tool.", "approval.")))')
    same "$events" 'llm.turn approval.requested approval.granted tool.call tool.result llm.turn'
  done
}

# Puts a failing program where the presets look first, so that none of this machine's is ever run.
log_out_of_clouds() {
  local program
  for program in ~/google-cloud-sdk/bin/gcloud ~/.local/bin/{az,aws}; do
    mkdir -p "${program%/*}"
    printf '#!/bin/sh\necho not logged in >&2\nexit 1\n' >"$program"
    chmod +x "$program"
  done
}

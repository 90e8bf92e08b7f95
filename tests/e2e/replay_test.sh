# shellcheck shell=bash
# Replays: a run once more, against its recorded replies.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/say.sh
source "$SOURCE/tests/e2e/say.sh"

set_up_Replay() { arrange start_providers api.example; }

replay() { with_agents paddock replay "$@"; }

# replays TURNS DIVERGENCE ARGUMENT... checks a replay's report, and its exit status.
replays() {
  local status=1
  [ "$2" != None ] || status=0
  exits "$status" replay --json "${@:3}"
  same "$(query "rows[0]['replayed'], rows[0]['divergence']" <<<"$out")" "$1 $2"
}

# have_claude_run COMMAND PADDOCK_ARGUMENT...
have_claude_run() {
  with_key ANTHROPIC_API_KEY paddock "${@:2}" -- claude --dangerously-skip-permissions -p "RUN: $1"
}

total_cost() { paddock usage --json | query "sum(r['cost_usd'] for r in rows)"; }

# From here on the providers have neither a name nor a route.
go_offline() {
  ip link delete near
  echo '127.0.0.1 localhost' >"$SCRATCH/hosts"
}

# runs_again KEY_VARIABLE COMMAND...
runs_again() {
  with_key "$1" paddock run -n box -- "${@:2}" 'RUN: pwd | tee -a log'
  cost=$(total_cost)
  arrange go_offline

  replays 2 None box --keep
  kept=$(paddock ls --json | query "rows[-1]['name']")
  differs "$kept" box
  same "$(paddock diff "$kept" --stat | sed -n 1p)" 'added    log  +1 -0'
  same "$(wc -l <log)" 1
  same "$(total_cost)" "$cost"
}

# tags: root
Replay.ClaudeCodeRunsAgainWithNoProviderKeyOrCost() {
  runs_again ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p
}

Replay.CodexRunsAgainWithNoProviderKeyOrCost() {
  runs_again OPENAI_API_KEY codex exec
}

use_both_keys() {
  bash say one
  curl -sS https://api.example/ -H "Authorization: Bearer $TOKEN"
  curl -sS https://api.example/
}

go_beyond_the_recording() {
  bash say one
  bash say two
  curl -sS -o /dev/null -w 'counting: %{http_code}\n' \
    https://api.anthropic.com/v1/messages/count_tokens \
    -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "claude-sonnet-4-5", "messages": []}'
  env
}

# Prints each request's host, and whether it had the key.
requests_seen() { upstream_saw "*(r['host'] + ':' + str('$KEY' in json.dumps(r)) for r in rows)"; }

Replay.UsesNeitherAProviderNorAKeyThatIsAtHand() {
  write_say
  cat >~/p.toml <<'END'
extends = ["claude"]
network.allow = ["GET api.example"]
credentials.token = {from = "env:KEY", env = "TOKEN", hosts = ["api.example"]}
END
  jailed -n box -p ~/p.toml -- "$(script_of use_both_keys)"
  recorded='api.anthropic.com:True api.example:True api.example:False'
  same "$(requests_seen)" "$recorded"

  # Another host is still reached, but not with a credential.
  replays 1 None box
  holds "$err" revoked
  same "$(requests_seen)" "$recorded api.example:False"

  exits 1 replay box -- bash -c "$(script_of go_beyond_the_recording)"
  holds "$out" 'counting: 404' ANTHROPIC_API_KEY=
  lacks "$out" "$KEY"
  same "$(requests_seen)" "$recorded api.example:False"
}

# tags: full
Replay.EverySdkReadsItsRepliesWholeAndStreamed() {
  prepare_sdks
  first=$(sdk_client call run -n box -p ~/sdk.toml)
  same "$first" "$(in_every_dialect 'echo NAME')"
  requests=$(upstream_saw 'len(rows)')

  same "$(replay box)" "$first"
  same "$(upstream_saw 'len(rows)')" "$requests"
  same "$(paddock ls --json | wc -l)" 1
}

Replay.SaysWhereARunFirstDiverges() {
  echo one >~/fact
  echo 'files.read = ["~/fact"]' >~/p.toml
  have_claude_run 'cat ~/fact' run -n box -p ~/p.toml
  have_claude_run 'cp ~/fact copy' resume box
  replays 2 None box

  echo two >~/fact
  replays 2 "{'kind': 'request', 'turn': 2, 'expected': 'one', 'got': 'two'}" box
  replays 2 "{'kind': 'files', 'turn': 5, 'paths': ['copy']}" box --run 2
  replays 0 "{'kind': 'missing', 'turn': 1}" box -- true
  exits 1 replay box

  exits 125 paddock replay box --run 3
  holds "$err" 'has no run 3'
  paddock forget box
  exits 125 paddock replay box
  holds "$err" 'has been deleted'
}

Replay.ARefusedCallStaysRefusedAndTheHostStaysAsItIs() {
  mkdir ~/shared
  cat >~/p.toml <<'END'
files.write = ["~/shared"]
tools = [{name = "Bash", action = "ask"}]
END
  have_claude_run 'touch made' run -n box -p ~/p.toml &
  claude=$!
  eventually waiting 1
  answer_all deny
  wait "$claude"
  replays 1 None box

  exits 1 replay box -- touch ~/shared/x
  same "$(grep -c Read-only <<<"$out"$'\n'"$err")" 1
  absent ~/shared/x
  paddock resume box -- touch ~/shared/x
  same "$(ls ~/shared)" x
}

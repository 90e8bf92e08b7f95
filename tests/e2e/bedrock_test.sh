# shellcheck shell=bash
# Amazon Bedrock: Claude Code and AWS's own SDK against providers/bedrock.py.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

KEY_ID=AKIAMADEUPFORTHETEST
RUNTIME=bedrock-runtime.us-east-1.amazonaws.com
CONTROL=bedrock.us-east-1.amazonaws.com

start_bedrock() {
  certify "$RUNTIME" "$CONTROL"
  echo "$UPSTREAM $RUNTIME $CONTROL" >>"$SCRATCH/hosts"
  PYTHONPATH=$SOURCE/examples/quickstart \
    start_far python3 -B "$SOURCE/tests/e2e/providers/bedrock.py"
  eventually curl -s -o /dev/null --connect-timeout 0.5 "https://$RUNTIME/"
  : >"$SCRATCH/requests"
}

set_up_Bedrock() {
  arrange start_bedrock
  log_out_of_clouds
  echo 'tools = [{name = "*", match = "forbidden", action = "deny"}]' >~/rules.toml
}

# claude_works VARIABLE=VALUE... has Claude Code do one task and be denied another.
claude_works() {
  local start=(with_agents CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1 "$@" paddock run)
  local claude=(-p ~/rules.toml -- claude --dangerously-skip-permissions -p)
  exits 0 "${start[@]}" -n box "${claude[@]}" 'RUN: expr 9000 + 87 | tee -a made; env >seen'
  holds "$out" 'The tool said' 9087
  cmp made <<<9087
  lacks "$(cat seen)" "$KEY"
  lacks "$(paddock log box)" refused failed
  same "$(usage_stored)" "$(usage_reported)"
  same "$(upstream_saw "{r['status'] for r in rows}")" '{200}'

  exits 0 "${start[@]}" -n gated "${claude[@]}" 'RUN: touch forbidden'
  absent forbidden
  holds "$(paddock log gated)" denied
}

Bedrock.ClaudeCodeWorksWithSignedRequests() {
  claude_works AWS_ACCESS_KEY_ID="$KEY_ID" AWS_SECRET_ACCESS_KEY="$KEY"
}

# tags: full
Bedrock.ClaudeCodeWorksWithAnApiKey() {
  claude_works AWS_BEARER_TOKEN_BEDROCK="$KEY"
}

statuses_of() {
  for place; do
    curl -s -o /dev/null -w '%{http_code} ' --aws-sigv4 aws:amz:us-east-1:bedrock \
      -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" "https://$place"
  done
}

log_in_as_work() {
  cat >~/.local/bin/aws <<END
#!/bin/sh
[ "\$*" = 'configure export-credentials --profile work' ] &&
  echo '{"Version": 1, "AccessKeyId": "$KEY_ID", "SecretAccessKey": "$KEY"}'
END
}

Bedrock.ClaudeCodeWorksWithTheProfileInItsOwnSettings() {
  log_in_as_work
  mkdir ~/.claude
  echo '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1", "AWS_PROFILE": "work"}}' \
    >~/.claude/settings.json
  echo 'tools = [{kind = "shell", action = "ask"}]' >~/rules.toml
  with_agents paddock run -n box -p ~/rules.toml -- claude --dangerously-skip-permissions -p \
    'RUN: touch made' </dev/null &
  eventually waiting 1
  absent made
  answer_all approve
  wait $!
  present made
}

Bedrock.AProfilesKeysReachOnlyTheRoutesOfModels() {
  log_in_as_work
  AWS_REGION=us-east-1 AWS_PROFILE=work exits 0 paddock run -p bedrock -- \
    bash -c "$(script_of statuses_of)" - "$CONTROL"/{inference-profiles,guardrails} \
    "$RUNTIME/async-invoke"
  holds "$out" '200 403 403 '
  same "$(upstream_saw "*(r['target'] for r in rows)")" /inference-profiles
}

# aws_client PROFILE_LINE STEP... runs those steps of bedrock_client.cjs.
aws_client() {
  cat ~/rules.toml - >~/sdk.toml <<END
extends = ["bedrock"]
files.read = ["$AGENTS", "$SOURCE/tests/e2e/providers"]
env.AGENTS = "$AGENTS"
$1
END
  exits 0 with_agents AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID="$KEY_ID" \
    AWS_SECRET_ACCESS_KEY="$KEY" paddock run -p ~/sdk.toml -- \
    node "$SOURCE/tests/e2e/providers/bedrock_client.cjs" "${@:2}" <<<"$KEY"
}

# tags: full
Bedrock.AwssOwnSdkReadsTheStreamsAndTheErrors() {
  aws_client '' streamed arn allowed denied leak secret throttled large counted nova converse
  holds "$out" 'streamed: Heard: hello' 'arn: Heard: hello' 'allowed: {"command": "ls"}' \
    'leak: Heard: ' 'secret: Heard: found ' 'throttled: ThrottlingException Slow down' \
    'large: Heard: xxx' 'counted: 7' 'nova: AccessDeniedException Paddock: ' \
    'converse: AccessDeniedException Paddock: ' llm.unmetered
  holds "$(grep ^denied: <<<"$out")" Paddock
  lacks "$out" "$KEY" 'denied: {'
  same "$(upstream_saw "{(r['status'], r['has_key']) for r in rows}")" '{(200, False)}'
  finds_none search_state "$KEY"

  aws_client 'llm.max_turns = 1' streamed arn
  holds "$out" 'streamed: Heard: hello' 'arn: ServiceQuotaExceededException Paddock: '
}

Bedrock.TheDoctorTriesEitherKindOfKeyAndKnowsTheCost() {
  local doctor=(paddock doctor --provider --json -p bedrock) steps='call, denied tool, history, cost,'
  exits 0 env AWS_REGION=us-east-1 AWS_BEARER_TOKEN_BEDROCK="$KEY" "${doctor[@]}"
  same "$(query '*(r["name"] + "," for r in rows)' <<<"$out")" "bedrock, $steps"
  # At $2 for fresh, $0.10 for cached, and $10 for output tokens.
  holds "$out" "$(upstream_saw "'\$%.4f' % (sum(2 * t['fresh'] + t['cached'] / 10
    + 10 * (t['visible'] + t['reasoning']) for r in rows if (t := r.get('tokens'))) / 1e6)")"
  log_in_as_work
  exits 0 env AWS_REGION=us-east-1 AWS_PROFILE=work "${doctor[@]}"
  same "$(query '*(r["name"] + "," for r in rows)' <<<"$out")" "bedrock-signed, $steps"
}

# tags: full
Bedrock.AwssOwnSdkGetsSignsOfLifeWhileAPersonIsAsked() {
  echo 'tools = [{name = "*", action = "ask"}]' >~/rules.toml
  (
    aws_client '' pinged
    holds "$out" 'pinged: {"command": "ls"}'
  ) &
  eventually test -e pinged
  answer_all approve
  wait $!
}

# waits_for_the_budget TEXT ACTION... has the SDK's call wait behind another until the action.
waits_for_the_budget() {
  rm -f pinged "$SCRATCH/go"
  (
    aws_client 'llm.max_turns = 1' behind
    holds "$out" "behind: $1"
  ) &
  eventually test -e pinged
  "${@:2}"
  touch "$SCRATCH/go"
  wait $!
}

raise_the_budget() { paddock budget "$(paddock ls --json | query 'rows[0]["name"]')" --max-turns 2; }

# tags: full
Bedrock.AwssOwnSdkWaitsForTheBudgetAndGetsItsAnswer() {
  waits_for_the_budget 'Heard: hello' raise_the_budget
  waits_for_the_budget 'ValidationException Paddock: ' true
}

# shellcheck shell=bash
# Providers that check signatures, pairs and ids accept what goes on from a denied call.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

set_up_AcceptedHistories() { arrange start_providers; }

HISTORIES=(messages namedMessages thread items references chained namedItems contents namedContents)

# converse TASK WAY... runs histories.mjs, where commands that begin with "bad" are denied.
converse() {
  prepare_sdks
  echo "tools = [{name = 'bash', match = '^bad', action = 'deny'}]" >>~/sdk.toml
  ANTHROPIC_API_KEY=$KEY OPENAI_API_KEY=$KEY with_key GEMINI_API_KEY \
    paddock run -n box -p ~/sdk.toml -- node "$SOURCE/tests/e2e/providers/histories.mjs" "$@"
}

# goes_on TASK RAN: in every way, those commands run and the provider then hears of the denial.
goes_on() {
  local way
  same "$(converse "$1" "${HISTORIES[@]}")" \
    "$(for way in "${HISTORIES[@]}"; do printf '%s\n' "$way: ran [$2]; Heard"{,}; done)"
  same "$(upstream_saw '{r["status"] for r in rows}')" '{200}'
  same "$(upstream_saw 'sum("denies it" not in r["body"] for r in rows)')" $((2 * ${#HISTORIES[@]}))
}

# tags: full
AcceptedHistories.TheFirstOfTwoCallsIsDenied() {
  goes_on 'RUN: bad BESIDE: good' good
}

# tags: full
AcceptedHistories.TheSecondOfTwoCallsIsDenied() {
  goes_on 'RUN: good BESIDE: bad' good
}

# tags: full
AcceptedHistories.TheOnlyCallIsDenied() {
  goes_on 'RUN: bad' ''
}

# tags: full
AcceptedHistories.TheToolRunnersThreadIsServedFromTheStore() {
  same "$(converse 'RUN: bad BESIDE: good' runner | uniq -c | xargs)" \
    '2 runner: ran [good]; The tool said: done'
  same "$(upstream_saw '[r["body"].count("thread") for r in rows]')" '[1, 0, 1, 0]'
  same "$(upstream_saw '{("Be brief" in r["body"], *r["tools"]) for r in rows}')" "{(True, 'bash')}"
  same "$(paddock history --json box | query '[r["parent"] for r in rows]')" '[None, 1, None, 3]'
  same "$(paddock log --json box | query '[r["tool"] for r in rows
    if r["kind"] == "tool.result"]')" "['bash', 'bash']"
  same "$(usage_stored)" "$(usage_reported)"
}

AcceptedHistories.AThreadThatTheSandboxNeverHadIsNotFound() {
  request='{"model": "m", "messages": [], "thread": {"type": "continue", "previous_message_id": "x"}}'
  answer=$(with_key ANTHROPIC_API_KEY paddock run -p claude -- \
    curl -s -w ' %{http_code}' https://api.anthropic.com/v1/messages -d "$request")
  holds "$answer" '"details":{"error_code":"thread_not_found"}}} 404'
  same "$(upstream_saw 'len(rows)')" 0
}

AcceptedHistories.ClaudeCodeInAutoModeRunsTheAllowedCallAndNotTheDeniedOne() {
  echo 'tools = [{name = "*", match = "denied", action = "deny"}]' >~/rules.toml
  PATH=$AGENTS/.bin:$PATH term_start
  keys "ANTHROPIC_API_KEY=\$KEY paddock run -n box -p ~/rules.toml -- claude" Enter
  shows 'auto mode on'
  keys -l 'RUN: expr 1 + 1 | tee denied BESIDE: expr 9000 + 87 | dd of=allowed'
  shows 'of=allowed'
  keys Enter
  shows 'The tool said'
  shows 'Paddock did not let the call'
  same "$(cat allowed)" 9087
  absent denied
  same "$(upstream_saw '{r["status"] for r in rows if r["method"] == "POST"}')" '{200}'
  # The verdict in the reply was enough, so it goes on asking for them.
  same "$(upstream_saw '["safeguards" in __import__("json").loads(r["body"]) for r in rows
    if "Bash" in r.get("tools", [])]')" '[True, True]'
  paddock stop box
}

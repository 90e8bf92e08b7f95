# shellcheck shell=bash
# An agent's own login on the host, and what a start says when there is no key.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"

start_with_chatgpt() {
  start_providers chatgpt.com
  echo "$UPSTREAM chatgpt.com" >>"$SCRATCH/hosts"
}

set_up_Logins() { arrange start_with_chatgpt; }

REFRESH=made-up-refresh-0123456789

# log_in ACCESS_TOKEN
log_in() {
  mkdir -p "${CODEX_HOME:-$HOME/.codex}"
  printf '{"OPENAI_API_KEY": null, "tokens": {"access_token": "%s", "refresh_token": "%s",
    "account_id": "account-1"}}' "$1" "$REFRESH" >"${CODEX_HOME:-$HOME/.codex}/auth.json"
}

# token_until SECONDS
token_until() { echo "eyJhbGciOiJub25lIn0.$(printf '{"exp":%s}' "$1" | basenc --base64url | tr -d =).made-up"; }

# call_chatgpt PATH [CURL_ARGUMENT...]
call_chatgpt() {
  curl -sS -H "Authorization: Bearer ${CODEX_CHATGPT_TOKEN:-}" "https://chatgpt.com/backend-api/$1" "${@:2}"
}

from_box() { paddock exec box -- bash -c "$(script_of call_chatgpt)" call "$@" </dev/null; }
last_token() { upstream_saw 'rows[-1]["headers"]["authorization"]'; }

Logins.CodexFinishesATaskOnAChatGptLogin() {
  log_in "$KEY"
  before=$(cat ~/.codex/auth.json)
  exits 0 with_agents paddock run -n box -- codex exec 'RUN: expr 9000 + 87 | tee -a made'
  holds "$out" 'The tool said' 9087
  lacks "$err" 'no key' 'codex login'
  same "$(upstream_saw '*{(r["host"], r["headers"]["chatgpt-account-id"]) for r in rows}')" \
    "('chatgpt.com', 'account-1')"
  same "$(paddock history --json box | wc -l)" 2
  same "$(usage_stored)" "$(usage_reported)"
  lacks "$(paddock log box)" refused failed
  lacks "$(cat "$SCRATCH/requests")" "$REFRESH"
  finds_none search_state "$KEY" "$REFRESH"
  same "$(cat ~/.codex/auth.json)" "$before"
}

Logins.TheTokenGoesOnlyToTheModelsRoutes() {
  log_in "$KEY"
  paddock run -d -n box -p codex -- sleep 200
  lacks "$(paddock exec box -- bash -c 'env; cat ~/.codex/auth.json || true')" "$KEY" "$REFRESH"
  from_box codex/models
  same "$(last_token)" "Bearer $KEY"
  holds "$(from_box conversations)" 'no rule allows it'
  holds "$(from_box codex/models -X DELETE)" 'no rule allows it'

  paddock allow box chatgpt.com
  from_box conversations
  holds "$(last_token)" paddock-placeholder
}

Logins.AnExpiredTokenIsNamedAndARenewedOneIsUsed() {
  log_in "$(token_until 1000000000)"
  exits 0 paddock run -d -n box -p codex -- sleep 200
  holds "$err" 'chatgpt expired at 2001-09-09' 'once outside the sandbox'
  holds "$(from_box codex/models)" 'chatgpt expired at 2001-09-09' 'once outside the sandbox'
  same "$(upstream_saw 'len(rows)')" 0

  log_in "$(token_until 4000000000)"
  from_box codex/models
  same "$(last_token)" "Bearer $(token_until 4000000000)"
}

opens_chatgpt() { paddock explain -p codex "$@" https://chatgpt.com/backend-api/codex/models; }

Logins.OnlyALoginThatAppliesOpensItsHost() {
  OPENAI_API_KEY=$KEY exits 1 opens_chatgpt
  log_in "$KEY"
  OPENAI_API_KEY=$KEY exits 0 opens_chatgpt
  CODEX_API_KEY=$KEY exits 1 opens_chatgpt
  echo 'personal.enabled = false' >~/off.toml
  exits 1 opens_chatgpt -p ~/off.toml

  export CODEX_HOME=~/elsewhere
  exits 1 opens_chatgpt
  log_in "$KEY"
  exits 0 opens_chatgpt
  echo "{$KEY" >"$CODEX_HOME/auth.json"
  exits 1 opens_chatgpt
  holds "$err" 'is not used: it is not JSON'
  lacks "$err" "$KEY"

  export CODEX_HOME=$PWD/inside
  log_in "$KEY"
  exits 1 opens_chatgpt
  holds "$err" 'it lies in the project'
}

Logins.AKeyThatCodexKeepsIsBrokered() {
  mkdir ~/.codex
  echo "{\"OPENAI_API_KEY\": \"$KEY\"}" >~/.codex/auth.json
  exits 0 with_agents paddock run -- codex exec hello
  holds "$out" Heard
  same "$(upstream_saw '*{(r["host"], "chatgpt-account-id" in r["headers"]) for r in rows}')" \
    "('api.openai.com', False)"
  exits 1 opens_chatgpt
}

Logins.ASubscriberStartsOnTheModelOfThePlan() {
  CLAUDE_CODE_OAUTH_TOKEN=$KEY exits 0 with_agents paddock run -- claude -p hello
  holds "$(upstream_saw 'rows[-1]["model"]')" sonnet
  CLAUDE_CODE_OAUTH_TOKEN=$KEY exits 0 with_agents paddock run \
    -e CLAUDE_CODE_SUBSCRIPTION_TYPE=max -- claude -p hello
  holds "$(upstream_saw 'rows[-1]["model"]')" opus
}

Logins.WithoutAKeyEachPresetSaysWhatToDo() {
  GH_TOKEN=$KEY exits 0 paddock run -p claude -p github -- true
  holds "$err" 'claude setup-token' 'secret-tool store'
  ANTHROPIC_API_KEY=$KEY exits 0 paddock run -p claude -- true
  lacks "$err" setup-token
  exits 0 paddock run -p codex -- true
  holds "$err" 'set one of CODEX_API_KEY, OPENAI_API_KEY' 'codex login'
  exits 0 paddock run -p gemini -- true
  holds "$err" 'a Google login stays outside'
}

# shellcheck shell=bash
# A sandbox whose model is on allowed.example, and does as model_host.py is told.
# The functions that reach into a sandbox take its name from $BOX, or else use "box".

# Orders for a reply that takes a moment and uses all of the request's max_tokens.
# shellcheck disable=SC2034 # The tests use it.
FULL_REPLY='{"usage": {"input_tokens": 100, "output_tokens": 100}, "delay": 0.1}'

set_up_model() {
  arrange start_upstream
  script_of call_model >ask
}

# call_model ORDERS [CURL_ARGUMENT...] is the script `ask` in the jail. $MODEL and $TEXT replace
# the model and the message, $MAX the cap on output, and $MORE is further members of the body.
call_model() {
  exec curl -sSN https://allowed.example/v1/messages ${1:+-H "X-Test: $1"} "${@:2}" \
    -d "{${MORE:+$MORE,}\"max_tokens\":${MAX:-100}, \"model\":\"${MODEL:-claude-sonnet-4-5}\",
      \"messages\":[{\"role\":\"user\",\"content\":\"${TEXT:-hi}\"}]}"
}

# start_box [LINE...] takes more lines for the profile's [llm] table.
start_box() {
  printf '%s\n' 'network.allow = ["allowed.example"]' '[llm]' 'hosts = ["allowed.example"]' "$@" \
    >~/p.toml
  paddock run -d -n "${BOX:-box}" -p ~/p.toml -- sleep 300
}

in_box() { paddock exec "${BOX:-box}" -- "$@"; }

# These two take what call_model does, and print the reply or its status.
ask() {
  in_box env MODEL="${MODEL:-}" TEXT="${TEXT:-}" MAX="${MAX:-}" MORE="${MORE:-}" bash ask "$@"
}
status_of_asking() { ask "$@" -o /dev/null -w '%{http_code}'; }

# status_of CURL_ARGUMENT...
status_of() { in_box curl -sS -o /dev/null -w '%{http_code}' "$@"; }

# script_reply JSON sets what `get_scripted CURL_ARGUMENT...` is answered with.
script_reply() {
  query 'json.dumps({"status": 200, "content_type": "application/json",
    "response": json.dumps(rows[0], separators=(",", ":"))})' <<<"${1//$'\n'/}" >exchange
}
get_scripted() { in_box curl -sS -H 'X-Test: {"recorded":0}' "$@"; }

stored_conversation() { in_box curl -sS "paddock.internal/conversations/$1"; }
requests_sent() { upstream_saw 'len(rows)'; }

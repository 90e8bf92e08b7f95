# shellcheck shell=bash
# One conversation with the provider, for tests that follow it from sandbox to sandbox.

send_a_word() {
  curl -sS https://api.anthropic.com/v1/messages -o /dev/null \
    -H "x-api-key: $ANTHROPIC_API_KEY" -H 'Paddock-Conversation: c' -d @- <<END
{"model": "claude-sonnet-4-5", "max_tokens": 99, "tools": [{"name": "Bash"}],
 "messages": [{"role": "user", "content": "$1"}]}
END
}

# Puts a script in the current folder, so that `bash say WORD` in a jail sends just that word.
write_say() {
  export ANTHROPIC_API_KEY=$KEY
  script_of send_a_word >say
}

# Prints all that the user has said, according to the provider's last request.
context() {
  upstream_saw "*(m['content'] for m in json.loads(rows[-1]['body'])['messages']
    if m['role'] == 'user')"
}

# turns_spent SANDBOX prints what counts against its budget.
turns_spent() { paddock budget --json "$1" | query "rows[0]['turns']"; }

# Prints what counts against the owner.
turns_charged() { paddock usage --json | query "sum(r['turns'] for r in rows)"; }

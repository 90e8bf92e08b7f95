# shellcheck shell=bash
# Reading, searching, summing and forgetting what was said to models.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# call_model CONVERSATION MODEL TEXT is the script `say` in the jail.
call_model() {
  curl -sS https://api.anthropic.com/v1/messages \
    -H "x-api-key: $ANTHROPIC_API_KEY" -H "Paddock-Conversation: $1" \
    -d '{"model":"'"$2"'","max_tokens":9,"messages":[{"role":"user","content":"'"$3"'"}]}'
}

hold_two_conversations() {
  bash say a claude-opus-4-1 'zebra \u001b[2J'
  bash say b unheard-of yak
  # The timeline has the command line, and this word is to be in the history alone.
  bash say a claude-opus-4-1 "$(rev <<<ipako)"
}

set_up_History() {
  arrange start_upstream
  script_of call_model >say
  export ANTHROPIC_API_KEY=$KEY
  paddock run -n box -p claude -- bash -c "$(script_of hold_two_conversations)"
  paddock run -d -n other -p claude -- sleep 300
  paddock exec other -- bash say a claude-opus-4-1 'a second zebra'
  unset ANTHROPIC_API_KEY
}

# refused REASON PADDOCK_ARGUMENT...
refused() {
  exits 125 paddock "${@:2}"
  holds "$err" "$1"
}

History.IsReadExportedSearchedAndSummed() {
  # 10 tokens in at $15 and 7 out at $75 a million.
  history=$(paddock history box)
  starts "$history" 'thread 1: main, 2 turns'
  holds "$history" 'thread 2: side' "10 tokens in, 7 out, \$0.0007)" 'no price for unheard-of' \
    'Total: 3 turns, 50 tokens in, 21 out'
  turns=$(paddock history box --thread 1 --json | query '[
    (r["turn"], r["thread"], r["agent"], r["cost_usd"], r["reasoning_tokens"],
     r["replies"] == [r["reply"]]) for r in rows]')
  same "$turns" '[(1, 1, None, 0.000675, 0, True), (3, 1, None, 0.000975, 0, True)]'
  holds "$(paddock history box --markdown)" $'user:\n\n```text\nzebra \\x1b[2J\n```\n'

  found=$(paddock history --search Zebra)
  starts "$found" 'box  turn 1  zebra'
  holds "$found"$'\n' $'other  turn 1  a second zebra\n'
  lacks "$found" $'\e'
  found=$(paddock history --search 'zebra & "' other --json)
  same "$(query '*{r["sandbox"] for r in rows}' <<<"$found")" other

  paddock rm -f other
  holds "$(paddock usage --since 1h)" '(removed)  1 ' 'no price for unheard-of'
  usage=$(paddock usage box --json)
  same "$(query 'sorted((r["name"], r["turns"], r["priced"]) for r in rows)' <<<"$usage")" \
    "[('claude-opus-4-1', 2, True), ('unheard-of', 1, False)]"
  same "$(paddock usage --since 1ms --by day | wc -c)" 0

  paddock budget box --max-turns 9 --max-tokens 1_000 --max-cost 2
  budget=$(paddock budget box --json |
    query '*(rows[0][k] for k in ("turns", "max_turns", "max_total_tokens", "max_cost_usd"))')
  same "$budget" '3 9 1000 2.0'

  (cd / && refused 'no sandbox has run in this folder' history)
  refused 'has no thread 3' history box --thread 3
  refused excludes history box --json --markdown
  refused 'needs a word' history --search ''
  refused 'no sandbox is called' history --search zebra other
  refused 'is not a duration' usage --since 7
  refused 'day, model, sandbox, caller, profile, trigger or requester' usage --by week
  refused 'takes US dollars' budget box --max-cost nan
  refused 'takes a whole number' budget box --max-turns 1.5
}

History.SearchFindsWordsThatFollowAnEscape() {
  cat >body <<'END'
{"model": "m", "max_tokens": 9, "messages": [
  {"role": "user", "content": "go"},
  {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "Bash",
    "input": {"command": "cd x\nwalrus\tibex; printf 'a\\nlemur' C:\\newt", "ratio": 1.25}}]},
  {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a",
    "content": "{\"output\": \"ok\\n\\u001b[1;31mgnu\\u001b[0m ta\\u001b[32m\\u001b[Kpir\"}"},
    {"type": "text", "text": "\u001b(B\u001b[mquokka"}]},
  {"role": "assistant", "content": "done"},
  {"role": "user", "content": "go on"}]}
END
  # shellcheck disable=SC2016 # the jail's variable
  paddock exec other -- sh -c 'curl -sS https://api.anthropic.com/v1/messages -d @body \
    -H "x-api-key: $ANTHROPIC_API_KEY"'
  for word in walrus ibex lemur newt 1.25 gnu tapir quokka; do
    starts "$word $(paddock history --search "$word")" "$word other  turn 2"
  done
  same "$(paddock history --search nwalrus)$(paddock history --search 31mgnu)" ''
}

turns_of() { paddock history --json "$1" | wc -l; }

restart_keeping() {
  echo "daemon.keep_history = '$1'" >"$PADDOCK_HOME/daemon.toml"
  kill_daemon -TERM
}

History.IsForgottenOnRequestAndWithAge() {
  refused 'other is running' forget other
  exits 0 grep -l okapi "$PADDOCK_HOME"/paddock.db*
  paddock forget box
  finds_none grep -l okapi "$PADDOCK_HOME"/paddock.db*
  exits 0 paddock history box
  holds "$err" 'has been deleted'

  reply=$(ANTHROPIC_API_KEY=$KEY paddock resume box -- bash say a claude-opus-4-1 anew)
  holds "$reply" 'said: anew"'
  starts "$(paddock history box)" 'Turn 4 '

  restart_keeping 1h
  same "$(turns_of box)" 1
  same "$(turns_of other)" 1
  restart_keeping 1ms
  same "$(turns_of box)" 0
  same "$(turns_of other)" 1
  holds "$(paddock log box)" 'history.forgotten turns=1 reason=keep_history'
  same "$(paddock usage box --by sandbox --json | query 'rows[0]["turns"]')" 4
}

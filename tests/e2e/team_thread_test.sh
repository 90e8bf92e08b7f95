# shellcheck shell=bash
# What passes between a Slack thread and a team's agent: earlier messages, files and explanations.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

set_up_Thread() {
  arrange start_world
  install_team
  trap 'cat "$SCRATCH/log"; posted' EXIT
}

home_file() { cat state/sandboxes/*/home/"$1"; }
uploads() { slack state | query "*($1 for u in rows[0]['uploads']), sep='\n'"; }
left_out() { messages "m['text']" "m['text'].startswith('_Left out')"; }

# as_skill FUNCTION prints a command that runs it in the jail.
as_skill() {
  script_of "$1" >"etc/skills/triage/$1"
  echo "bash /run/paddock/skills/triage/$1"
}

call_the_model() {
  curl -sSf -o /dev/null https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
    -d '{"model": "claude-sonnet-4-5", "max_tokens": 9,
         "messages": [{"role": "user", "content": "'"${WORDS:-a}"'"}]}'
}

Thread.TheAgentReadsWhatCameBeforeAndThenOnlyWhatIsNew() {
  use_a_shell
  turn=$(as_skill call_the_model)
  start_team
  thread=$(say '' bot_id=B0ALERTS 'attachments=[{"title": "Disk full", "text": "on db1"}]')
  slack fill "{\"count\": 60, \"text\": \"remark\", \"thread_ts\": \"$thread\"}"
  say 'a &lt; b' "thread_ts=$thread" user=U0ANYONE 'files=[{"name": "df.txt", "text": "100%"}]'
  say "<@U0BOT> $turn; echo answered" "thread_ts=$thread"
  becomes 1 count_done
  holds "$(home_file task)" "other people's words" '"from":"the app B0ALERTS"' \
    '{"from":"U0ANYONE","text":"a < b"' /df.txt
  same "$(home_file task | grep -c 'Disk full.non db1')" 1
  same "$(home_file task | grep -c remark)" 60
  same "$(home_file task | grep -c answered)" 1
  same "$(cat state/sandboxes/*/home/slack/files/*/df.txt)" 100%

  say '<@U0APPROVER> it is fixed' "thread_ts=$thread" user=U0ANYONE
  say 'echo its own file' "thread_ts=$thread" user=U0BOT
  say true "thread_ts=$thread"
  becomes 2 count_done
  holds "$(home_file task)" 'since your last run' 'it is fixed'
  lacks "$(home_file task)" remark 'Disk full' answered df.txt 'its own'
  same "$(left_out)" ''
  kept_to_slacks_limits
}

Thread.ALongThreadKeepsItsStartAndItsEndAndSaysSo() {
  use_a_shell
  start_team
  thread=$(say "the start $(printf %020000d 0)")
  slack fill "{\"count\": 40, \"text\": \"$(printf %02000d 0)\", \"thread_ts\": \"$thread\"}"
  say '<@U0BOT> true' "thread_ts=$thread"
  becomes 1 count_done
  holds "$(home_file task)" 'the start' '"40 0' 'Older messages' 'The ends of messages'
  lacks "$(home_file task)" '"1 0'
  compare "$(home_file task | wc -c)" -lt 70000
  holds "$(left_out)" 'Older messages' 'The ends of messages'
  kept_to_slacks_limits
}

Thread.AttachmentsComeOnlyFromSlackAndStayInTheirFolder() {
  use_a_shell
  start_team
  head -c 300000 /dev/urandom >picture
  mkdir -m 777 outside
  other=https://other.corp.example/file
  thread=$(say "<@U0BOT> cp ~/slack/files/*/.._.._a.png ~/got" "files=[
    {\"name\": \"../../a.png\", \"path\": \"$SCRATCH/picture\"},
    {\"name\": \"elsewhere\", \"url_private\": \"$other\"},
    {\"name\": \"moved\", \"moved_to\": \"$other\"},
    {\"name\": \"drive\", \"is_external\": true}, {\"name\": \"film\", \"size\": 99000000}]")
  becomes 1 count_done
  home_file got | cmp - picture
  for told in "$(home_file task)" "$(left_out)"; do
    holds "$told" '"elsewhere": its address is not at files.slack.com' '"moved": Slack' \
      '"drive": it is kept outside' '"film": it is larger than 25'
  done
  same "$(count_calls)" 0

  say "rm -r ~/slack/files; ln -s $SCRATCH/outside ~/slack/files" "thread_ts=$thread" \
    'files=[{"name": "b", "text": "b"}]'
  becomes 2 count_done
  say true "thread_ts=$thread" 'files=[{"name": "c", "text": "c"}]'
  becomes 3 count_done
  holds "$(left_out)" '"c": it cannot be put in'
  same "$(ls outside)" ''
  kept_to_slacks_limits
}

fill_the_outbox() {
  cd ~/outbox || return
  printf '\211PNG\0\377' >'shot 1&.png'
  ln -s "$1" link
  mkfifo pipe
  mkdir folder
  touch empty
  truncate -s 26M large
  rev <<<"$2" >key
  rev <<<"$2" | base64 >key64
}

Thread.OnlyPlainFilesWithoutSecretsAreHandedBack() {
  use_a_shell
  { declare -f fill_the_outbox && echo 'fill_the_outbox "$@"'; } >etc/skills/triage/fill
  start_team
  thread=$(say "<@U0BOT> bash /run/paddock/skills/triage/fill $CONFIG $(rev <<<"$KEY")")
  eventually is_posted 'Left out'
  same "$(uploads "(u['name'], u['thread_ts'], u['base64'])")" "('shot 1&.png', '$thread', 'iVBORwD/')"
  holds "$(left_out)" '"link": it is not a plain' '"pipe": it is not a plain' '"empty": it is empty' \
    '"folder": it is not a plain' '"large": it is larger' '"key": it holds a secret' \
    '"key64": it holds a secret'

  # The next run is told, and nothing is sent twice or through a link.
  say "rmdir ~/outbox; ln -s $SCRATCH/etc ~/outbox" "thread_ts=$thread"
  eventually is_posted 'outbox: it is not a plain folder'
  holds "$(home_file task)" 'not sent after your last run' '- The agent'\''s file "key"'
  same "$(uploads 1)" 1
  kept_to_slacks_limits
}

Thread.AMissingScopeIsNamedAndTheRunGoesOn() {
  use_a_shell
  start_team
  for scope in channels:history files:read files:write; do
    slack revoke "{\"scope\": \"$scope\"}"
  done
  thread=$(say earlier)
  say '<@U0BOT> echo a >~/outbox/a' "thread_ts=$thread" 'files=[{"name": "b", "text": "b"}]'
  eventually is_posted 'lacks the scope files:write'
  holds "$(left_out)" 'lacks the scope channels:history' 'lacks the scope files:read'
  holds "$(home_file task)" 'lacks the scope channels:history' 'lacks the scope files:read'
  same "$(count_done)" 1
}

Thread.AFailureNamesItsCause() {
  use_a_shell
  turn=$(as_skill call_the_model)
  sed -i -e 's/time = "30m"/time = "4s"/' -e '/^llm.max_cost_usd/c llm.max_total_tokens = 1' "$CONFIG"
  start_team
  say '<@U0BOT> sleep 100' channel=C0GENERAL
  say "<@U0BOT> WORDS=BUSY $turn"
  say "<@U0BOT> $turn; $turn; echo fine" channel=C0GENERAL
  say '<@U0BOT> curl -fs https://other.corp.example/'
  say "<@U0BOT> printf '\\33[91mred\\33[0m ' >&2; '*no_such_*'"
  eventually is_posted 'reached its time limit of 4'
  eventually is_posted 'at api.anthropic.com failed with the status 529'
  eventually is_posted "this sandbox's budget of"
  eventually is_posted 'It was refused other.corp.example'
  eventually is_posted $'is not installed.\nred '
  same "$(count_done)" 0
  same "$(messages "m['blocks'][0]['type']" "'*no_such_*' in m['text']")" rich_text
  kept_to_slacks_limits
}

Thread.AnAgentThatIsNotInstalledIsNamed() {
  sed -i "/^preset = /c command = ['no-such-agent']" "$CONFIG"
  start_team
  say '<@U0BOT> hello'
  eventually is_posted no-such-agent
}

Thread.AMessagePastTheQueuesBoundIsToldSoOnce() {
  use_a_shell
  sed -i '/^max_running = 2/a max_queued = 1' "$CONFIG"
  start_team
  say '<@U0BOT> echo first; sleep 200'
  say '<@U0BOT> echo second' user=U0ANYONE
  eventually is_posted first
  press U0STAFF stop
  eventually is_posted Stopped
  same "$(messages "m['user']" "'was not taken' in m['text']")" U0ANYONE
  kept_to_slacks_limits
}

asking() { messages "m['channel'] + m['blocks'][-2]['text']['text']" "'is needed' in m['text']"; }

Thread.ApprovalsNameWhoAsksAndAnyCallersCanGoToAChannel() {
  local refund=(curl -s paddock.internal/services/billing/refund -d '{"invoice": "a", "cents": 1}')
  use_a_shell
  sed -i -e '/^user = "root"/c user = "nobody"' \
    -e '/^approvers/a approval_channels.ci = "C0OPS"' "$CONFIG"
  printf '[callers.ci]\nuser = "root"\nprofiles = ["support"]\n' >>"$CONFIG"
  echo '{"damaged' >state/slack-approvals.json
  start_team
  eventually grep -q 'slack-approvals.json cannot be read' log
  say "<@U0BOT> ${refund[*]@Q}"
  eventually has_buttons
  matches "$(asking)" 'C0SUPPORT.*Requested by <@U0STAFF>.*approved by <!date\^[0-9]{10}\^'
  press U0APPROVER deny
  eventually is_posted 'denied by'

  mkdir empty
  cd empty || return
  team run -n build -- "${refund[@]}" </dev/null &
  eventually has_buttons_in C0OPS
  matches "$(asking)" 'C0OPS.*the caller .ci. in the sandbox .build'
  press U0STAFF approve
  eventually is_posted 'Only the people'
  same "$(count_calls)" 0
  press U0APPROVER approve
  wait $!
  same "$(count_calls)" 1
  eventually is_posted 'was granted by slack:U0APPROVER'
  same "$(asking)" ''
  kept_to_slacks_limits
}

has_buttons_in() { [[ $(asking) == *"$1"* ]]; }

# A real agent gets a picture, hands back a copy, and on its next run remembers the first.
exchange_a_picture() {
  head -c 200000 /dev/urandom >picture
  start_team
  thread=$(say 'the word is quince' user=U0ANYONE)
  say '<@U0BOT> RUN: cp ~/slack/files/*/in.png ~/outbox/out.png; expr 9000 + 87"' \
    "thread_ts=$thread" "files=[{\"name\": \"in.png\", \"path\": \"$SCRATCH/picture\"}]"
  becomes out.png uploads "u['name']"
  uploads "u['base64']" | base64 -d | cmp - picture
  holds "$(posted)" 9087 $'_Done_\nRunning cp ~/slack/files/'

  say 'which word?' "thread_ts=$thread"
  becomes 2 count_done
  same "$(messages "m['text'].count('quince')" "'which word' in m['text']")" 1
  same "$(left_out)" ''
  finds_none grep -rlaF -e "$KEY" -e xoxb-made state
  kept_to_slacks_limits
}

# tags: full
Thread.OpenCodeGetsAndHandsBackFiles() {
  arrange install_opencode
  exchange_a_picture
}

# tags: full
Thread.ClaudeCodeGetsAndHandsBackFiles() {
  arrange install_other_agents
  sed -i -e 's/"opencode"/"claude"/' -e 's|^model = "anthropic/|model = "|' "$CONFIG"
  exchange_a_picture
}

# tags: full
Thread.CodexGetsAndHandsBackFiles() {
  arrange install_other_agents
  sed -i -e 's/"opencode"/"codex"/' -e '/^model = /c model = "gpt-5.5"' \
    -e 's/^credentials.anthropic/credentials.openai/' "$CONFIG"
  exchange_a_picture
}

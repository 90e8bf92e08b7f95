# shellcheck shell=bash
# A team's agent, as examples/team-agent sets it up: Slack, webhooks and schedules.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

REFUND='curl -s paddock.internal/services/billing/refund -d "{\"invoice\": \"a\", \"cents\": 1}"'

set_up_Team() {
  arrange start_world
  install_team
  trap 'cat "$SCRATCH/log"; slack state' EXIT
}

# triage_with TASK replaces the prompt of the example's webhook.
triage_with() { sed -i "/^prompt = \"Triage/c prompt = '$1'" "$CONFIG"; }

# tags: full
Team.SlacksOwnClientsWorkWithTheStandIn() {
  needs_conda # Bolt wants Node 20
  NODE_PATH=$AGENTS NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE \
    "$TOOLS/bin/node" "$SOURCE/tests/e2e/team/official_clients.js"
}

# tags: full
Team.OpenCodeAnswersRemembersAfterARestartAndWaitsForAButton() {
  arrange install_opencode
  start_team
  thread=$(say '<@U0BOT> the word is quince')
  becomes 1 count_done
  holds "$(posted)" 'Heard: the word is quince'

  kill_team
  start_team
  say 'which word?' "thread_ts=$thread"
  becomes 2 count_done
  same "$(messages "m['text'].count('quince')" "'which word' in m['text']")" 1
  same "$(messages "m['thread_ts']" "'which word' in m['text']")" "$thread"

  arguments=$(base64 -w0 <<<'{"invoice": "in7", "cents": 500}')
  say "RUN: echo $arguments | base64 -d | curl -s -d@- paddock.internal/services/billing/refund\"" \
    "thread_ts=$thread"
  eventually has_buttons
  press U0STAFF approve
  eventually is_posted 'Only the people'
  same "$(count_calls)" 0

  press U0APPROVER approve
  becomes 3 count_done
  eventually is_posted 'granted by slack:U0APPROVER'
  holds "$(posted)" 'POST /v1/invoices/in7/refunds' 'Running echo '
  same "$(calls "r['key']")" "$KEY"
  same "$(calls "r['body']")" '{"cents":500}'

  offered=$(upstream_saw "*sorted({t for r in rows for t in r.get('tools', [])}), sep='\n'")
  same_lines "$(grep services <<<"$offered")" <<'END'
services_billing_refund
services_crm_getCustomer
services_crm_searchCustomers
services_crm_updateCustomer
END
  finds_none grep -rlaF -e "$KEY" -e xoxb-made -e xapp-made state
  same "$(count_sandboxes)" 1
  kept_to_slacks_limits
}

turned_away() { messages "m['user']" "'Only the people' in m['text']"; }

Team.OnlyAnApproversButtonCounts() {
  use_a_shell
  start_team
  thread=$(say "<@U0BOT> $REFUND")
  eventually has_buttons

  # The one who asked can neither grant it nor refuse it.
  press U0STAFF approve
  becomes U0STAFF turned_away
  press U0STAFF deny
  becomes $'U0STAFF\nU0STAFF' turned_away
  same "$(team approvals --json | wc -l)" 1
  same "$(count_calls)" 0

  press U0APPROVER approve
  becomes 1 count_done
  same "$(calls "r['method'] + ' ' + r['url']")" 'POST /v1/invoices/a/refunds'
  holds "$(team log "slack-C0SUPPORT-$thread" | grep approval.granted)" by=slack:U0APPROVER
  kept_to_slacks_limits
}

# Of these deliveries only one starts a run. Its payload names a wider profile, and a command.
deliver_an_issue() {
  local body="{\"action\": \"opened\", \"profile\": \"support\", \"issue\": \"\$(touch pwned)\"}"
  same "$(github "$body" issues wrong)" 401
  same "$(github "$body" push)" 200
  same "$(github "${body/opened/closed}")" 200
  same "$(github "$body")" 202
  same "$(github "$body")" 200
}

# tags: full
Team.ASignedWebhooksRunCanSearchButNotDelete() {
  arrange install_opencode
  echo '{"q": "acme"}' >etc/skills/triage/q
  echo '{"id": "7"}' >etc/skills/triage/id
  search='curl -s -d@/run/paddock/skills/triage/q paddock.internal/services/crm/searchCustomers'
  delete='curl -s -d@/run/paddock/skills/triage/id paddock.internal/services/crm/deleteCustomer'
  triage_with "RUN: $search; $delete\""
  start_team

  deliver_an_issue
  eventually is_posted 'denies it'
  holds "$(posted)" 'GET /api/customers?q=acme'
  same "$(calls "r['method']")" GET
  becomes 0 count_sandboxes
  same "$(messages 1 | wc -l)" 1
  same "$(upstream_saw "any('touch pwned' in r['body'] for r in rows)")" True
  kept_to_slacks_limits
}

# Of the two profiles, only `support` may update a customer.
search_and_update() {
  local crm=paddock.internal/services/crm
  curl -s -o /dev/null -w 'search: %{http_code}\n' $crm/searchCustomers -d '{"q": "acme"}'
  curl -s -o /dev/null -w 'update: %{http_code}\n' $crm/updateCustomer -d '{"id": "7", "body": {}}'
}

Team.ASignedWebhooksRunHasTheConfiguredProfile() {
  use_a_shell
  script_of search_and_update >etc/skills/triage/script
  triage_with 'bash /run/paddock/skills/triage/script'
  start_team
  same "$(hook issues '{"action": "opened"}' -H 'X-GitHub-Event: issues')" 401

  deliver_an_issue
  eventually is_posted update:
  holds "$(posted)" 'search: 200' 'update: 403'
  becomes 0 count_sandboxes
  same "$(calls "r['method']")" GET
  same "$(messages 1 | wc -l)" 1
  kept_to_slacks_limits
}

Team.OnlyListedPeopleAreAnsweredEachUnderTheirOwnProfile() {
  use_a_shell
  start_team
  task="<@U0BOT> echo \$(ls /run/paddock/skills) \$(cat note); echo kept > note"
  say "$task" channel=C0OTHER
  say "$task" user=U0GUEST team=T0OTHER
  say "$task" bot_id=B0BOT
  say 'echo no mention'
  say 'echo no thread' thread_ts=1.2

  thread=$(say "$task")
  becomes 1 count_done
  # Slack delivers the same message again.
  say "$task" "ts=$thread"
  say "$task" "thread_ts=$thread" user=U0ANYONE
  becomes 2 count_done
  same_lines "$(posted)" <<'END'
_Done_
README.md refunds triage
_Done_
README.md triage kept
END
  same "$(count_sandboxes)" 1
  kept_to_slacks_limits
}

take_a_turn() {
  curl -sSf -o /dev/null https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
    -d '{"model": "claude-sonnet-4-5", "max_tokens": 9,
         "messages": [{"role": "user", "content": "a"}]}'
  echo begun
}

Team.AForgottenThreadBeginsAgain() {
  script_of take_a_turn >etc/skills/triage/script
  sed -i -e "/^preset = /a resume = ['echo', 'resumed']" \
    -e "/^preset = /c command = ['bash', '/run/paddock/skills/triage/script']" "$CONFIG"
  start_team
  thread=$(say '<@U0BOT> one')
  becomes 1 count_done
  say two "thread_ts=$thread"
  becomes 2 count_done

  # The task is closed a moment after its result is posted.
  eventually team forget "slack-C0SUPPORT-$thread"
  say three "thread_ts=$thread"
  becomes 3 count_done
  same "$(posted | grep -v _Done_ | xargs)" 'begun resumed begun'
}

has_posted_line() { posted | grep -x -- "$1" >/dev/null; }

Team.RemarksLeaveARunAloneAndMessagesWaitTheirTurn() {
  use_a_shell
  start_team
  thread=$(say "<@U0BOT> $REFUND >/dev/null")
  eventually has_buttons
  say '<@U0APPROVER> could you take a look?' "thread_ts=$thread" user=U0ANYONE
  say 'anybody from <!subteam^S0BILLING>?' "thread_ts=$thread" user=U0ANYONE
  say "echo \$(ls /run/paddock/skills)" "thread_ts=$thread" user=U0ANYONE
  say "<@U0BOT> echo \$(ls /run/paddock/skills) # for <@U0ANYONE>" "thread_ts=$thread"
  eventually is_posted 'messages waiting: 2'

  press U0APPROVER approve
  becomes 3 count_done
  same "$(count_calls)" 1
  same_lines "$(posted | grep -v '^Approval .* granted by slack:U0APPROVER')" <<'END'
_Done_
Using billing.refund (invoice: a, cents: 1)
_Done_
README.md triage
_Done_
README.md refunds triage
END
  kept_to_slacks_limits
}

told_only() { messages "m['user']" "m.get('ephemeral') and '$1' in m['text']"; }

Team.StopEndsOneRunForItsWriterOrAnApprover() {
  use_a_shell
  start_team
  thread=$(say '<@U0BOT> echo first; sleep 200')
  say 'echo second; sleep 200' "thread_ts=$thread" user=U0ANYONE
  say "sed '/^<thread-/,/^..thread-/d' ~/task | grep -c 'sleep.20[0]' || true" "thread_ts=$thread"
  eventually is_posted first
  press U0ANYONE stop
  becomes U0ANYONE told_only 'can stop it'
  press U0STAFF stop
  eventually is_posted second

  slack press '{"user": "U0APPROVER", "button": "stop", "late": true}'
  becomes U0APPROVER told_only 'not at work'
  press U0APPROVER stop
  becomes 1 count_done
  eventually has_posted_line 0
  same_lines "$(messages "m['text'].split('\n')[0]" "not m.get('ephemeral')" | head -4)" <<'END'
Stopped by slack:U0STAFF.
first
Stopped by slack:U0APPROVER.
second
END
  same "$(messages 1 "any(b['type'] == 'actions' for b in m['blocks'])")" ''
  kept_to_slacks_limits
}

Team.StopWithdrawsTheRunsApproval() {
  use_a_shell
  start_team
  say "<@U0BOT> $REFUND"
  eventually has_buttons
  press U0STAFF stop
  eventually is_posted withdrawn
  same "$(team approvals --json)" ''
  same "$(count_calls)" 0
  kept_to_slacks_limits
}

# tags: full
Team.ARunItsQueueAndItsStopOutlastARestart() {
  use_a_shell
  start_team
  thread=$(say '<@U0BOT> echo first; sleep 200')
  say 'echo second; until [ -e go ]; do sleep 0.1; done; echo after' "thread_ts=$thread"
  eventually is_posted first
  sleep 0.5 # or the post may come twice

  kill_team
  start_team
  press U0STAFF stop
  kill_team
  start_team
  eventually is_posted second
  sleep 0.5

  kill_team
  start_team
  # The run may end, and its jail with it, before touch does.
  attempt team exec "slack-C0SUPPORT-$thread" -- touch go
  matches "$code" '^(0|137)$'
  becomes 1 count_done
  same_lines "$(posted)" <<'END'
Stopped by slack:U0STAFF.
first
_Done_
second
after
END
  kept_to_slacks_limits
}

Team.AGridsPeopleAreAnsweredAndOutsidersAreLogged() {
  use_a_shell
  start_team
  say '<@U0BOT> echo no' user=U0OUT1 team=T0OTHER install=organisation
  say '<@U0BOT> echo no' user=U0OUT2 team=T0OTHER install=workspace
  say '<@U0BOT> echo no' user=U0OUT3 team=T0SISTER
  say '<@U0BOT> echo a' user=W0ANYONE install=organisation
  say '<@U0BOT> echo b' user=W0ANYONE team=T0SISTER install=workspace
  say '<@U0BOT> echo c' user=W0ANYONE user_team=E0GRID install=organisation shared=yes
  becomes 3 count_done
  same "$(posted | grep -v _Done_ | sort | xargs)" 'a b c'
  same "$(count_sandboxes)" 3
  same "$(grep 'no slack.access fits.*outsider' "$SCRATCH/log" | grep -o 'U0OUT.' | xargs)" \
    'U0OUT1 U0OUT2 U0OUT3'
  kept_to_slacks_limits
}

Team.TheAgentsTextIsOnlyTextAndKeepsToTheLimits() {
  use_a_shell
  start_team
  slack limit
  for abruptly in false true; do
    before=$(slack_state sockets)
    slack disconnect "{\"abruptly\": $abruptly}"
    eventually has_connected_more_than "$before"
  done

  pings='&lt;!channel&gt; @here &lt;@U0STAFF&gt; {"blocks": []}'
  say "<@U0BOT> echo '$pings'; seq -s ' é&amp;' 900"
  becomes 1 count_done
  same "$(messages 1 | wc -l)" 4
  same "$(messages "(m['parse'], m['unfurl_links'])" | uniq)" "('none', False)"
  same "$(messages "{e['type'] for b in m['blocks'] for s in b['elements'] for e in s['elements']}" \
    "m['blocks']" | uniq)" "{'text'}"
  holds "$(posted)" '&lt;!channel&gt;' '&lt;@U0STAFF&gt;'
  lacks "$(posted)" '<' @here
  same "$(posted | tr -d '\n' | grep -o ' é&amp;[0-9]*' | wc -l)" 899
  same "$(slack_state limited)" 1
  kept_to_slacks_limits
}

Team.APostThatIsSlowToArriveHoldsUpTheNext() {
  use_a_shell
  start_team
  slack delay
  say '<@U0BOT> echo one'
  say '<@U0BOT> echo two'
  becomes 2 count_done
  compare "$(shortest_pause)" -ge 1000
  kept_to_slacks_limits
}

Team.PostsKeepTheirPaceAcrossARestart() {
  use_a_shell
  start_team
  say '<@U0BOT> echo one'
  becomes 1 count_done

  kill_team
  start_team
  say '<@U0BOT> echo two'
  becomes 2 count_done
  compare "$(shortest_pause)" -ge 1000
  kept_to_slacks_limits
}

EVENTS=http://127.0.0.1:8080/slack/events

# challenge TIME SECRET
challenge() {
  local body='{"type": "url_verification", "challenge": "c"}'
  curl -sS "$EVENTS" -d "$body" -H "X-Slack-Request-Timestamp: $1" \
    -H "X-Slack-Signature: v0=$(printf %s "v0:$1:$body" | mac "$2")"
}

Team.TheEventsApiTakesOnlySignedRequests() {
  use_a_shell
  sed -i '/^app_token/c signing_secret = "systemd:slack-signing"' "$CONFIG"
  start_team
  same "$(challenge "$EPOCHSECONDS" made-up-signing)" '{"challenge":"c"}'
  starts "$(challenge "$EPOCHSECONDS" wrong)" '{"error":"the signature'
  starts "$(challenge $((EPOCHSECONDS - 400)) made-up-signing)" '{"error":"the signature'

  say "<@U0BOT> $REFUND" "url=$EVENTS"
  eventually has_buttons
  press U0APPROVER deny "$EVENTS"
  becomes 1 count_done
  holds "$(posted)" '"reason":"'
  same "$(count_calls)" 0
  kept_to_slacks_limits
}

plain_hook() { hook plain "$1" -H "X-Signature: $(mac made-up-hook <<<"$1")"; }
running() { team ls --json | query "*(r['name'] for r in rows if r['state'] == 'running')"; }
count_running() { running | wc -w; }

# Lets the present runs end, and prints how many different results have been sent.
release_runs() {
  local name
  for name in $(running); do
    team exec "$name" -- touch go 2>/dev/null || true # its jail may end first
  done
  calls "r['body']" | sort -u | wc -l
}

Team.WebhooksAreQueuedUnderACapAndSurviveACrash() {
  use_a_shell
  sed -i '/^max_running = 2/a max_queued = 3' "$CONFIG"
  cat >>"$CONFIG" <<'END'
[webhooks.plain]
signature = "hmac"
secret = "systemd:github-webhook"
profile = "readonly"
prompt = "until [ -e go ]; do sleep 0.1; done; cat ~/payload"
url = "https://results.corp.example/done"
url_secret = "systemd:standard"
END
  start_team
  same "$(plain_hook 1)" 202
  same "$(plain_hook "\$(id)")" 202
  same "$(plain_hook 3)" 202
  same "$(plain_hook 4)" 503
  becomes 2 count_running
  sleep 1
  same "$(count_running)" 2

  # One crash comes during the runs, and one while the place for results is down.
  touch down
  kill_team
  start_team
  becomes 3 release_runs
  kill_team
  rm down
  : >calls
  start_team

  becomes 0 count_sandboxes
  same_lines "$(calls "(r['signed'], json.loads(r['body'])['output'].strip())" | sort)" <<'END'
(True, '$(id)')
(True, '1')
(True, '3')
END
  kept_to_slacks_limits
}

Team.AWebhookThatCannotStartYetIsNotLost() {
  use_a_shell
  sed -i '/^approves/c max_sandboxes = 1' "$CONFIG"
  triage_with 'cat ~/payload'
  start_team
  mkdir empty
  cd empty || return
  team run -n mine -p readonly -- true

  same "$(github 'payload=%7B%22action%22:+%22opened%22%7D')" 202
  eventually grep -q max_sandboxes "$SCRATCH/log"
  team rm mine
  eventually is_posted '{"action": "opened"}'
  kept_to_slacks_limits
}

# use_script FUNCTION makes that the agent, with its task in ~/task, and adds the webhook `plain`.
use_script() {
  script_of "$1" >etc/skills/triage/script
  sed -i -f - "$CONFIG" <<'END'
/^preset = /a resume = ['sh', '-c', 'echo resumed; cat']
/^preset = /c command = ['sh', '-c', 'cat >~/task; bash /run/paddock/skills/triage/script']
END
  cat >>"$CONFIG" <<'END'
[webhooks.plain]
signature = "hmac"
secret = "systemd:github-webhook"
profile = "readonly"
prompt = "Open a pull request."
url = "https://results.corp.example/done"
END
}

results() { calls "json.loads(r['body'])['$1']"; }

fail_unless_repeated() { grep 'earlier delivery' ~/task; }

Team.OnlyAFailedWebhookCanBeDeliveredAgain() {
  use_script fail_unless_repeated
  start_team
  same "$(plain_hook 1)" 202
  becomes 1 count_calls
  becomes 202 plain_hook 1
  becomes $'False\nTrue' results ok
  same "$(calls "r['id']" | sort -u | wc -l)" 2
  becomes 0 count_sandboxes
  kill_team
  start_team
  same "$(plain_hook 1)" 200
}

work_until_lost() {
  if [ -e ~/begun ]; then exec cat ~/task; fi
  if grep -q repeat ~/task; then exit 1; fi
  touch ~/begun
  echo opened number 7
  sleep 100
}

has_logged() { team log "$1" | grep -- "$2" >/dev/null; }
descendants() {
  local child
  for child in $(ps -o pid= --ppid "$1" || true); do
    echo "$child"
    descendants "$child"
  done
}

Team.ARunWhoseJailWasLostIsToldWhatItDid() {
  use_script work_until_lost
  launcher=$!
  start_team
  same "$(plain_hook 1)" 202
  becomes 1 count_running
  eventually has_logged "$(running)" 'opened number 7'
  kill_team
  descendants "$launcher" | xargs kill -KILL || true # one may end with another
  start_team
  becomes True results ok
  holds "$(results output)" 'Open a pull request.' 'This is a repeat' 'jail was lost' 'opened number 7'
}

# Like some agents, it ends well although it was refused.
talk_until_refused() {
  for _ in 1 2 3; do
    curl -sf -o /dev/null https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" \
      -d '{"model": "claude-sonnet-4-5", "max_tokens": 9,
           "messages": [{"role": "user", "content": "a"}]}' || exit 0
  done
}

Team.AWebhookWaitsOutTheDailyCap() {
  use_script talk_until_refused
  echo 'channel = "C0GENERAL"' >>"$CONFIG"
  sed -i '/^max_daily_cost_usd/c max_daily_tokens = 1' "$CONFIG"
  start_team
  same "$(plain_hook 1)" 202
  eventually is_posted 'waits until midnight'
  same "$(plain_hook 1)" 200
  kill_team
  start_team
  same "$(count_calls)" 0

  sed -i '/^max_daily_tokens/d' "$CONFIG"
  kill -HUP "$team_pid"
  becomes True results ok
  holds "$(results output)" resumed 'Open a pull request.' 'This is a repeat' 'daily cap was spent'
  kept_to_slacks_limits
}

# standard_hook ID TIME BODY has the standard's own library sign 'the body', whatever is sent.
standard_hook() {
  local signature
  signature=$(NODE_PATH=$AGENTS node -p "const { Webhook } = require('standardwebhooks');
    new Webhook('$WHSEC').sign('$1', new Date($2 * 1000), 'the body\n')")
  hook standard "$3" -H "webhook-id: $1" -H "webhook-timestamp: $2" \
    -H "webhook-signature: v1,old $signature"
}

Team.AStandardSecretNeedsNoPrefix() {
  use_a_shell
  echo "${WHSEC#whsec_}" >secrets/standard
  cat >>"$CONFIG" <<'END'
[webhooks.standard]
signature = "standard"
secret = "systemd:standard"
profile = "readonly"
prompt = "true"
url = "https://results.corp.example/done"
url_secret = "systemd:standard"
END
  start_team
  same "$(standard_hook a "$EPOCHSECONDS" other)" 401
  same "$(standard_hook a "$EPOCHSECONDS" 'the body')" 202
  becomes True calls "r['signed']"
}

Team.AStandardWebhookAScheduleAndATrial() {
  use_a_shell
  cat >>"$CONFIG" <<'END'
[webhooks.standard]
signature = "standard"
secret = "systemd:standard"
profile = "readonly"
prompt = "cat ~/payload; [ $(wc -c < ~/payload) -gt 5 ]"
channel = "C0GENERAL"
[schedules.often]
every = "1h"
profile = "readonly"
prompt = "echo on time"
channel = "C0GENERAL"
END
  start_team
  now=$EPOCHSECONDS
  same "$(standard_hook a "$now" 'the body')" 202
  same "$(standard_hook a "$now" 'the body')" 200
  same "$(standard_hook b $((now - 400)) 'the body')" 401
  same "$(standard_hook b "$now" other)" 401
  eventually is_posted 'the body'
  eventually is_posted 'on time'

  # A trial prints its answer, and posts nothing.
  team trigger test standard etc/issue.json | cmp - etc/issue.json
  echo x >short
  exits 1 team trigger test standard short
  exits 125 team trigger test none
  same "$(messages "m['text']" "'often' not in m['text']")" $'**standard**\n\nthe body'
  kept_to_slacks_limits
}

# shellcheck shell=bash
# Requests that wait for a person, and jails that are refused too often.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Approvals() {
  arrange start_upstream
  cat >~/p.toml <<'END'
[network]
allow = ["allowed.example"]
ask = ["DELETE,POST allowed.example/**"]
END
}

open_box() { paddock run -d -n "${1:-box}" -p ~/p.toml -- sleep 200 >/dev/null; }
send_from() { paddock exec "$1" -- curl -sS "${@:2}" </dev/null; }
send() { send_from box "$@"; }
sent() { upstream_saw 'len(rows)'; }
inbox() { paddock approvals --json | query "$1"; }

# awaited [COUNT] prints the id of the one approval, once so many requests wait for it.
awaited() {
  becomes "[${1:-1}]" inbox '[r["waiting"] for r in rows]'
  inbox 'rows[0]["id"]'
}

Approvals.ARequestWaitsIsShownWholeAndGoesOnce() {
  payment=('https://allowed.example/pay?to=me' -H 'X-Why: rent' -d $'sum=5\e[2J')
  open_box
  same "$(send https://allowed.example/free)" 'hello from allowed.example'
  send "${payment[@]}" >~/got &
  id=$(awaited)
  same "$(sent)" 1
  exits 0 paddock approvals
  holds "$out" $'| POST https://allowed.example/pay?to=me\n' rent "| sum=5\\"
  lacks "$out" $'\e'

  exits 0 paddock approve "$id"
  lacks "$out$err" $'\e'
  wait $!
  same "$(cat ~/got)" 'hello from allowed.example'
  same "$(upstream_saw 'rows[1]["body"]')" $'sum=5\e[2J'
  matches "$(paddock log box | grep approval.granted)" 'by=.* via=cli'
  holds "$(paddock log box | grep net.request)" "approval=$id"
  never_logged box 'approval.*to=me'

  exits 125 paddock approve "$id"
  holds "$err" 'was granted by'
  lacks "$out$err" $'\e'
  send "${payment[@]}" >~/got &
  exits 0 paddock deny "$(awaited)" --reason 'paid already'
  wait $!
  holds "$(cat ~/got)" 'a person denied it: paid already'
  lacks "$out$(cat ~/got)" $'\e'
  same "$(sent)" 2
}

Approvals.ARequestIsShownWithTheCredentialsThatWouldGoWithIt() {
  cat >>~/p.toml <<'END'
[credentials.k]
from = "env:KEY"
env = "KEY"
hosts = ["allowed.example"]
paths = ["/only/**"]
END
  open_box
  declare -A credentials=(['only/a']="['k']" ['other']='[]')
  for path in only/a other; do
    send -X DELETE "https://allowed.example/$path" &
    id=$(awaited)
    same "$(inbox 'rows[0]["details"]["credentials"]')" "${credentials[$path]}"
    paddock deny "$id"
    wait $!
  done
}

Approvals.ARememberedAnswerCoversThoseExactArguments() {
  url=https://allowed.example/x
  open_box
  open_box two
  send "$url" -d a &
  paddock approve --sandbox "$(awaited)"
  wait $!
  kill_daemon
  holds "$(send "$url" -d a)" hello
  same "$(sent)" 2

  send "$url" -d b &
  paddock deny --sandbox "$(awaited)"
  wait $!
  holds "$(send "$url" -d b)" 'a person denied it'

  send_from two "$url" -d a &
  always=$(awaited)
  paddock approve --always "$always"
  wait $!
  paddock rm -f two
  open_box three
  holds "$(send_from three "$url" -d a)" hello
  same "$(sent)" 4
  same "$(paddock approvals --remembered | wc -l)" 3

  paddock approvals --forget "$always"
  send_from three "$url" -d a &
  paddock deny "$(awaited)"
  wait $!
  same "$(sent)" 4
}

Approvals.RememberedAnswersShowWhatTheyCoverButNoSecret() {
  open_box
  for sum in 5 900; do
    send 'https://allowed.example/pay?access_token=hush1&to=me' -H 'X-Api-Key: hush2' \
      -H 'X-Why: rent' -d "{\"password\": \"hush3\", \"sum\": $sum}" &
    paddock approve --always "$(awaited)"
    wait $!
  done
  exits 0 paddock approvals --remembered
  holds "$out" '"sum": 5}' '"sum": 900}' to=me rent
  lacks "$(in_database 'SELECT summary, covers FROM answers')" hush
  same "$(paddock approvals --remembered --json | query 'len({r["fingerprint"] for r in rows})')" 2

  paddock stop -f box
  paddock forget box
  exits 0 paddock approvals --remembered
  same "$(wc -l <<<"$out")" 2
  lacks "$out" '"sum"' rent
}

Approvals.WhatIsAllowedDuringAFreezeGoesAtTheThawAndNotAtAStop() {
  open_box
  send https://allowed.example/x -d a >~/got &
  id=$(awaited)
  paddock freeze box
  exits 0 paddock approve "$id"
  holds "$err" 'runs after the thaw'
  same "$(sent)" 0
  paddock thaw box
  wait $!
  holds "$(cat ~/got)" hello

  attempt send https://allowed.example/x -d b &
  id=$(awaited)
  paddock freeze box
  paddock approve "$id"
  paddock stop box
  wait $!
  same "$(sent)" 1
}

Approvals.AnAnswerSaysThatItsClientHasGone() {
  open_box
  attempt paddock exec box -- sh -c 'echo $$ >pid; exec curl -s https://allowed.example/x -d a' &
  id=$(awaited)
  paddock exec box -- sh -c "kill $(cat pid)"
  same "$(awaited 0)" "$id"
  exits 0 paddock approve "$id"
  holds "$err" 'its client has gone' 'tries again within 10 s'
  same "$(sent)" 0
  holds "$(send https://allowed.example/x -d a)" hello

  send https://allowed.example/x -d b &
  exits 0 paddock approve "$(awaited)"
  lacks "$err" gone
  wait $!
}

Approvals.SilenceDenies() {
  cat >>~/p.toml <<'END'
[approvals]
timeout = "1s"
END
  open_box
  holds "$(send -X DELETE https://allowed.example/x)" 'nobody approved it within 1'
  same "$(sent)" 0
  holds "$(paddock log box)" approval.expired
  same "$(inbox rows)" '[]'
}

Approvals.AnUnlistedHostIsAskedAboutOnceForAllItsConnections() {
  cat >>~/p.toml <<'END'
unlisted = "ask"
deny = ["api.example"]
END
  open_box
  holds "$(send https://api.example/)" 'deny rule'

  for n in 1 2 3; do
    send "https://other.example/$n" >>~/got &
  done
  id=$(awaited 3)
  same "$(sent)" 0
  same "$(inbox 'rows[0]["summary"]')" 'connect to other.example'
  paddock approve "$id"
  wait
  same "$(grep -c hello ~/got)" 3
  holds "$(paddock log box)" net.tunnel

  send http://other.example/ &
  paddock approve --sandbox "$(awaited)"
  wait $!
  holds "$(send --noproxy '*' https://other.example/)" hello
  same "$(sent)" 5

  # No approval leads inward.
  send http://inward.example/ >~/got &
  paddock approve "$(awaited)"
  wait $!
  holds "$(cat ~/got)" private
  holds "$(paddock explain -n box https://new.example/)" 'if a person approves'
}

Approvals.RepeatsMergeButOneApprovalIsOneAction() {
  open_box
  for _ in 1 2 3; do
    send https://allowed.example/pay -d 5 >>~/got &
  done
  paddock approve "$(awaited 3)"
  becomes 'hello from allowed.example' cat ~/got
  paddock deny "$(awaited 2)"
  wait
  same "$(sent)" 1
  same "$(grep -c denied ~/got)" 2
}

withdrawals() { paddock log box | grep -c approval.withdrawn; }

Approvals.AFloodIsCappedAndEndsWithItsJail() {
  open_box
  attempt send -Z --parallel-immediate -X DELETE 'https://allowed.example/[1-16]' &
  becomes 16 inbox 'len(rows)'
  holds "$(send -i -X DELETE https://allowed.example/17)" too-many-approvals
  holds "$(send https://allowed.example/free)" hello

  paddock stop -f box
  same "$(inbox rows)" '[]'
  same "$(sent)" 1
  becomes 16 withdrawals
}

Approvals.ALargeBodyIsMarkedAsCutAndAHugeOneRefused() {
  open_box
  head -c 16M /dev/zero >body
  send https://allowed.example/upload --data-binary @body &
  id=$(awaited)
  holds "$(paddock approvals)" 'only the start of a body of 16'
  paddock approve "$id"
  wait $!

  echo >>body
  holds "$(send https://allowed.example/upload --data-binary @body)" 'at most 16'
  same "$(sent)" 1
}

# Leaves an approval whose request a restart has cut, with its id in $id.
cut_off() {
  fails send -X DELETE "https://allowed.example/${1:-x}" &
  id=$(awaited)
  kill_daemon
  wait $!
}

Approvals.OneOutlastsARestartAndItsRetryMeetsIt() {
  open_box
  echo made-up-body >body
  fails send -d @body https://allowed.example/x &
  id=$(awaited)
  before=$(inbox '{**rows[0], "waiting": 0}')
  kill_daemon
  wait $!
  same "$(inbox 'rows[0]')" "$before"
  finds_none search_state made-up-body
  same "$(sent)" 0

  send -d @body https://allowed.example/x &
  same "$(awaited)" "$id"
  paddock approve "$id"
  wait $!
  same "$(sent)" 1
  same "$(paddock log box | grep -c approval.requested)" 1
}

Approvals.AGrantWaitsForTheRetryThroughRestartsAndCountsOnce() {
  open_box
  cut_off
  paddock approve "$id"
  kill_daemon
  send -X DELETE https://allowed.example/other &
  paddock deny "$(awaited)"
  wait $!
  same "$(sent)" 0
  send -X DELETE https://allowed.example/x
  same "$(sent)" 1

  kill_daemon
  exits 125 paddock deny "$id"
  holds "$err" "approval $id was granted by"
  send -X DELETE https://allowed.example/x &
  again=$(awaited)
  differs "$again" "$id"
  paddock deny "$again"
  wait $!
  same "$(sent)" 1
}

Approvals.ADenialReachesTheRetryAfterARestart() {
  open_box
  cut_off
  paddock deny "$id" --reason 'archive it instead'
  holds "$(send -X DELETE https://allowed.example/x)" 'archive it instead'
  same "$(sent)" 0
}

Approvals.OneThatWasCutOffEndsWithItsJailAndSaysSo() {
  open_box
  cut_off
  granted=$id
  paddock approve "$granted"
  cut_off y
  paddock stop box
  becomes '[]' inbox rows
  gets_logged box approval.withdrawn

  paddock resume -d box
  fails send -X DELETE https://allowed.example/x &
  differs "$(awaited)" "$granted"
  paddock rm -f box
  wait $!
  kill_daemon
  exits 125 paddock approve "$id"
  holds "$err" "approval $id has lapsed: its jail has ended"
  same "$(sent)" 0
}

Approvals.OneWhoseQuestionIsLostCannotBeGranted() {
  open_box
  fails send -X DELETE https://allowed.example/x &
  id=$(awaited)
  rm "$PADDOCK_HOME"/kept/*/approval-*
  kill_daemon
  wait $!
  exits 125 paddock approve "$id"
  holds "$err" 'the daemon restarted, and what it asked was lost'
  was_logged box approval.withdrawn
}

# tags: full
Approvals.OneThatWasCutOffWaitsUntilItsDeadline() {
  echo -e '[approvals]\ntimeout = "20s"' >>~/p.toml
  open_box
  cut_off
  gets_logged box approval.expired
  never_logged box approval.withdrawn
  exits 125 paddock approve "$id"
  holds "$err" 'nobody approved it within 20s'
}

# tags: root
Approvals.NoneIsGivenFromInsideAJail() {
  paddock ls
  ln "$PADDOCK_HOME/paddock.sock" leaked
  printf '[files]\nwrite = ["leaked"]\n' >>~/p.toml
  open_box
  send -X DELETE https://allowed.example/x &
  id=$(awaited)
  route=/v1/approvals/$id/approve
  same "$(send -o /dev/null -w '%{http_code}' -d '{}' "http://paddock.internal$route")" 404

  # Even with the daemon's own socket in reach.
  exits 0 send --noproxy '*' --unix-socket leaked -d '{}' "http://paddock$route"
  if is_root; then
    holds "$out" 'this daemon serves another user'
  else
    holds "$out" 'the daemon takes no commands from a jail'
  fi
  lacks "$out" allowed
  same "$(awaited)" "$id"
  same "$(sent)" 0

  holds "$(curl -sS --unix-socket leaked -d '{}' "http://paddock$route")" allowed
  wait $!
  same "$(sent)" 1
}

# Evaluates a Python expression over the one request to /hook, which is `hook`.
of_the_hook() { upstream_saw "*[$1 for hook in rows if hook['target'] == '/hook']"; }

Approvals.ACommandAndAWebhookAnnounceIt() {
  install -d -m 700 "$PADDOCK_HOME"
  echo "whsec_$(printf made-up-key | base64)" >~/hook-key
  cat >"$PADDOCK_HOME/daemon.toml" <<END
[approvals]
command = ["sh", "-c", 'cat > $HOME/told; $SCRATCH/bin/paddock approve "\$PADDOCK_APPROVAL"']
webhook = "https://other.example/hook"
webhook_secret_file = "$HOME/hook-key"
END
  paddock check "$PADDOCK_HOME/daemon.toml"
  open_box
  holds "$(send 'https://allowed.example/$(id)?private' -d x)" hello
  holds "$(cat ~/told)" '$(id)?private'

  becomes POST of_the_hook 'hook["method"]'
  same "$(of_the_hook 'json.loads(hook["body"])["sandbox"]')" box
  lacks "$(of_the_hook 'hook["body"]')" private
  of_the_hook '"{webhook-id}.{webhook-timestamp}.".format(**hook["headers"]) + hook["body"]' |
    head -c -1 >~/signed
  signature=$(openssl dgst -sha256 -hmac made-up-key -binary ~/signed | base64)
  same "$(of_the_hook 'hook["headers"]["webhook-signature"]')" "v1,$signature"
}

imitate_the_prompt() {
  curl -sS -X DELETE https://allowed.example/real >got &
  await_file go
  echo 'Paddock: allow GET /harmless? y: allow once'
  read -r key
  echo "agent got $key"
  {
    await_file open
    echo 'drawn over'
    touch drawn
  } &
  wait
  cat got
  read -r key
  echo "then ${#key}"
}

is_told_off_for_a_wrong_key() {
  keys -l $'x\r'
  shows 'Type y, s'
}

Approvals.AtATerminalOnlyPaddocksOwnPromptCounts() {
  script_of imitate_the_prompt await_file >agent
  term_start
  keys 'paddock run -n box -p ~/p.toml -- bash agent' Enter
  shows 'press Ctrl-\].*DELETE allowed.example/real'
  touch go
  shows harmless
  keys y Enter
  shows 'agent got y'
  id=$(awaited)
  same "$(sent)" 0

  keys C-]
  shows '\| DELETE https://allowed.example/real'
  shows 'just Enter'
  touch open
  eventually test -e drawn

  # What a terminal replies to a query is no answer. Keys read along with it are dropped too.
  keys -l $'\e[?1;2$y\r'
  eventually is_told_off_for_a_wrong_key
  screen=$(term capture-pane -pJ -S -200)
  matches "$screen"$'\n' $'leave it: x *\n'
  same "$(awaited)" "$id"
  lacks "$(term capture-pane -pJ -S -200)" 'drawn over'

  keys y Enter
  shows 'hello from'
  shows 'drawn over'
  holds "$(paddock log box)" via=terminal
  keys C-] Enter
  shows 'then 1'
}

tick() {
  for _ in $(seq 9000); do
    echo >>ticks
    sleep 0.02
  done
}

ticks_of_a_moment() {
  local before
  before=$(wc -l <ticks)
  sleep 0.3
  echo $(($(wc -l <ticks) - before))
}

is_ticking() { [ "$(ticks_of_a_moment)" -gt 0 ]; }
why_frozen() { paddock ls --json | query 'rows[0]["frozen"]'; }
is_frozen_for_refusals() { [[ $(why_frozen) == *3/* ]]; }

# tags: root
Approvals.RepeatedRefusalsFreezeAJailUntilItIsThawed() {
  cat >>~/p.toml <<'END'
[refusals]
limit = "3/min"
END
  paddock run -d -n box -p ~/p.toml -- bash -c "$(script_of tick)"
  eventually test -e ticks
  send 'https://other.example/'
  send 'https://other.example/'
  same "$(why_frozen)" None
  attempt send https://other.example/ &
  eventually is_frozen_for_refusals
  becomes 0 ticks_of_a_moment

  kill_daemon
  holds "$(why_frozen)" 3/
  becomes 0 ticks_of_a_moment
  exits 125 paddock exec box -- true
  holds "$err" frozen

  paddock thaw box
  eventually is_ticking
  holds "$(send https://allowed.example/)" hello

  paddock freeze box
  becomes 0 ticks_of_a_moment
  paddock stop box
  same "$(paddock ls --json | query 'rows[0]["state"]')" stopped
}

Approvals.RepeatedRefusalsCanEndAJail() {
  cat >>~/p.toml <<'END'
[refusals]
limit = "3/min"
action = "stop"
END
  exits 0 jailed -p ~/p.toml -- "curl -s 'https://other.example/[1-2]'"
  exits 137 jailed -p ~/p.toml -- "curl -s 'https://other.example/[1-3]'; sleep 50"
  holds "$err" 'refusals.limit (3/'
}

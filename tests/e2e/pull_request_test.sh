# shellcheck shell=bash
# From a labelled issue to a pull request, as examples/team-agent sets it up.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/team/host.sh
source "$SOURCE/tests/e2e/team/host.sh"

set_up_PullRequest() {
  arrange start_world
  install_team
  openssl genrsa -traditional 2048 >secrets/github-app
  openssl rsa -in secrets/github-app -pubout >app.pub 2>/dev/null
  install -m 666 /dev/null github
  python3 -B "$SOURCE/tests/e2e/forge.py" &>forge.log &
  eventually curl -s -o /dev/null 127.0.0.1:8000
  trap 'cat "$SCRATCH/log" "$SCRATCH/github"; team trigger runs' EXIT
}

# publish FUNCTION makes the repositories, each with that as its script ./work.
publish() {
  local name
  for name in app site vault; do
    git init -q -b main "seed/$name"
    script_of "$1" call_github >"seed/$name/work"
    echo "$name" >"seed/$name/name"
    git -C "seed/$name" add .
    git -C "seed/$name" -c user.name=Seed -c user.email=seed@test.example commit -qm Begin
    git clone -q --bare "seed/$name" "forge/acme/$name.git"
  done
}

# run_as_agent FUNCTION has the webhook's results go to a URL.
run_as_agent() {
  publish "$1"
  sed -i -f - "$CONFIG" <<'END'
/^preset = /c command = ['sh', '-c', 'cat >~/task; bash ./work']
/^\[webhooks.fix\]/,/^channel/s|^channel.*|url = "https://results.corp.example/done"|
END
}

# In the jail: call_github PATH [BODY]
call_github() {
  curl -s -w '\n%{http_code}\n' "https://api.github.com/repos/acme/$1" \
    -H "Authorization: Bearer $GH_TOKEN" ${2:+-d "$2"}
}

# deliver EVENT NUMBER MEMBERS [REPOSITORY ID] prints the status.
deliver() {
  local body="{\"issue\": {\"number\": $2, \"labels\": [{\"name\": \"bug\"}, {\"name\": \"agent\"}]}, $3,
    \"repository\": {\"id\": ${5:-1}, \"clone_url\": \"https://github.com/acme/${4:-app}.git\"}}"
  hook fix "$body" -H "X-GitHub-Event: $1" -H "X-Hub-Signature-256: sha256=$(mac made-up-hook <<<"$body")"
}
# label NUMBER NAME [REPOSITORY ID]
label() { deliver issues "$1" "\"action\": \"labeled\", \"label\": {\"name\": \"$2\"}" "${@:3}"; }
# comment NUMBER TEXT [ASSOCIATION [TYPE]]
comment() {
  deliver issue_comment "$1" "\"action\": \"created\", \"sender\": {\"type\": \"${4:-User}\"},
    \"comment\": {\"body\": \"$2\", \"author_association\": \"${3:-MEMBER}\"}"
}

runs() { team trigger runs --json | query "*(r['$1'] for r in reversed(rows))"; }
outputs() { calls "json.loads(r['body'])['output'].strip()"; }
github_saw() { query "*($1 for r in rows if '$2' in r['url']), sep='\n'" <"$SCRATCH/github"; }
branches() { git -C forge/acme/app.git branch --format='%(refname:short)'; }

fix_it() {
  local branch=agent/$PADDOCK_SANDBOX other
  git switch -qc "$branch"
  echo fixed >fix
  git add fix
  git commit -qm Fix
  for other in main agent/fix-8-0123456789abcdef "$branch-2"; do
    if git push -q origin "HEAD:$other" 2>/dev/null; then exit 1; fi
  done
  git push -q origin "$branch"
  call_github app/pulls "{\"title\": \"Fix\", \"head\": \"$branch\", \"base\": \"main\"}"
  call_github app/issues/7/comments '{"body": "Done"}'
  call_github app/merges '{}' | grep -x 403
  call_github vault/issues | grep -x 404
  call_github app/issues | grep -xF "{\"echo\":\"$GH_TOKEN\"}"
}

has_one_pull_request() {
  same "$(branches)" "agent/$(runs sandbox)"$'\nmain'
  same "$(git -C forge/acme/app.git log --format='%an: %s' "agent/$(runs sandbox)")" \
    $'Paddock agent: Fix\nSeed: Begin'
  same "$(git -C forge/acme/app.git log --format=%s main)" Begin
  same "$(github_saw "r['status']" /pulls)" 201
  same "$(github_saw "r['status']" /comments)" 201
  finds_none grep -rlaF -e ghs_minted -e "$(sed -n 2p secrets/github-app)" state log
}

PullRequest.ALabelLeadsToOneFromABranchOfItsOwn() {
  run_as_agent fix_it
  start_team
  same "$(label 7 bug)" 200
  same "$(label 7 agent)" 202
  becomes succeeded runs state
  has_one_pull_request
  same "$(github_saw "r['body']" access_tokens | sort -u)" \
    '{"repositories":["app"],"permissions":{"contents":"write","issues":"write","pull_requests":"write"}}'
}

# tags: full
PullRequest.OpenCodeOpensOneAndRemembersItAtTheNextComment() {
  arrange install_opencode
  publish fix_it
  sed -i "/^prompt = \"\"\"/,/^\"\"\"/c prompt = 'RUN: bash ./work\"'" "$CONFIG"
  start_team
  same "$(label 7 agent)" 202
  becomes succeeded runs state
  has_one_pull_request

  sed -i "/^prompt = 'RUN/c prompt = 'Go on.'" "$CONFIG"
  kill_team
  start_team
  same "$(comment 7 quince)" 202
  becomes 'succeeded succeeded' runs state
  holds "$(upstream_saw "[r['body'] for r in rows if 'quince' in r['body']]")" 'bash ./work' labeled
}

tell_visits() {
  echo x >>visits
  echo "$(cat name) $(wc -l <visits) $(grep -o 'labeled\|note[0-9]' ~/payload)"
  rm ~/payload
  mkdir -p ~/payload/in-the-way
}

PullRequest.EachIssueKeepsItsSandbox() {
  run_as_agent tell_visits
  sed -i -f - "$CONFIG" <<'END'
/^repository = /c repositories = ["https://github.com/acme/app.git", "https://github.com/acme/site.git"]
/^repositories = \["app"\]/d
END
  start_team
  same "$(label 7 agent vault 3)" 200
  same "$(comment 7 note0 NONE)" 200
  same "$(comment 7 note0 MEMBER Bot)" 200
  same "$(label 7 agent)$(comment 7 note1)$(comment 7 note2)" 202202202
  becomes 3 count_calls
  same "$(label 7 agent site 2)" 202
  becomes 4 count_calls
  same "$(label 8 agent)" 202
  becomes 5 count_calls
  same_lines "$(outputs)" <<'END'
app 1 labeled
app 2 note1
app 3 note2
site 1 labeled
app 1 labeled
END
  same "$(calls "r['id']" | sort -u | wc -l)" 5
  same "$(count_sandboxes)" 3
}

PullRequest.AnAgentThatAnswersItselfIsStopped() {
  run_as_agent tell_visits
  sed -i '/^sandbox_per/a max_chain = 2' "$CONFIG"
  start_team
  for n in 1 2; do
    same "$(comment 7 "note$n")" 202
    becomes "$n" count_calls
  done
  same "$(comment 7 note3)" 202
  becomes 'succeeded succeeded failed' runs state
  holds "$(team trigger runs fix)" max_chain 'trigger retry 3'
  same "$(count_calls)" 2

  same "$(team trigger retry 3)" 4
  becomes 'succeeded succeeded failed succeeded' runs state
  same "$(outputs | tail -1)" 'app 3 note3'
}

fail_at_first() {
  echo 'words of the agent' >&2
  grep 'An earlier run' ~/task || exit 3
}

PullRequest.AFailedRunIsListedAndRetriedOnce() {
  run_as_agent fail_at_first
  start_team
  same "$(label 7 agent)" 202
  becomes failed runs state
  same "$(runs exit_code) $(runs event)" '3 issues'
  same "$(runs error)" 'The agent ended with 3 (exited).'
  kill_team
  start_team
  same "$(team trigger retry 1)" 2
  becomes 'failed succeeded' runs state
  for run in 1 2 3; do exits 125 team trigger retry "$run"; done
  same "$(label 7 agent)" 200
  same "$(team trigger runs --json --before 2 | wc -l) $(team trigger runs --json digest | wc -l)" '1 0'
}

PullRequest.RemovingASandboxDeletesItsFailedRunsPayload() {
  run_as_agent fail_at_first
  start_team
  same "$(label 7 agent)" 202
  becomes failed runs state
  team rm "$(runs sandbox)"
  exits 125 team trigger retry 1
  same "$(runs state)" failed
}

team_as() {
  PADDOCK_SOCKET=$SCRATCH/run/daemon/paddock.sock setpriv --reuid "$1" --regid "$1" --clear-groups \
    paddock "${@:2}"
}

PullRequest.AnOperatorListsAndRetriesRuns() {
  run_as_agent fail_at_first
  printf '[callers.ops]\nuser = "5003"\noperator = true\n[callers.other]\nuser = "5004"\n' >>"$CONFIG"
  start_team
  same "$(label 7 agent)" 202
  becomes failed runs state
  team_as 5004 ls
  exits 125 team_as 5004 trigger runs
  exits 125 team_as 5004 trigger retry 1
  holds "$(team_as 5003 trigger runs)" failed
  same "$(team_as 5003 trigger retry 1)" 2
  becomes 'failed succeeded' runs state
}

work_for_long() {
  echo begun
  until [ -e ~/go ]; do sleep 0.1; done
}

has_begun() { [[ $(team log "$1" --json) == *begun* ]]; }

PullRequest.ARunEndsWhenItsSandboxIsRemoved() {
  run_as_agent work_for_long
  start_team
  same "$(label 7 agent)" 202
  becomes running runs state
  sandbox=$(runs sandbox)
  eventually has_begun "$sandbox"
  team rm -f "$sandbox"
  becomes failed runs state
  exits 125 team trigger retry 1
  same "$(count_sandboxes)" 0
}

PullRequest.AResultIsKeptIfItsTriggerHasGone() {
  run_as_agent work_for_long
  sed -i '/^sandbox_per/d' "$CONFIG"
  start_team
  same "$(label 7 agent)" 202
  becomes running runs state
  sandbox=$(runs sandbox)
  eventually has_begun "$sandbox"
  kill_team
  sed -i 's/^\[webhooks.fix/[webhooks.mend/' "$CONFIG"
  start_team
  team exec "$sandbox" -- sh -c 'touch ~/go' || true # the jail may end under it
  becomes succeeded runs state
  same "$(count_sandboxes)" 1
}

call_twice() {
  call_github app/issues | tail -1
  sleep "$(cat ~/payload)"
  call_github app/issues | tail -1
}

try_fix() {
  echo "$1" >pause
  team trigger test fix pause
}

PullRequest.AnAppsTokenIsKeptUntilNearItsEnd() {
  run_as_agent call_twice
  sed -i '/^app = /c app = 1234' "$CONFIG"
  start_team
  same "$(try_fix 0)" $'200\n200'
  same "$(github_saw 1 access_tokens | tail -n +3)" '' # one for the clone, one for the agent
  kill_team
  start_team
  echo 4 >token-seconds
  same "$(try_fix 4.1)" $'200\n200'
}

PullRequest.ACloneThatFailsSaysWhyAndLeavesNothing() {
  run_as_agent call_twice
  sed -i '/^repository = /s/app/vault/' "$CONFIG"
  start_team
  exits 1 try_fix 0
  holds "$err" 'cannot clone https://github.com/acme/vault.git' 'not found'
  openssl genrsa 2048 >secrets/github-app
  exits 1 try_fix 0
  holds "$err" 'GitHub answered 401'
  echo 'not a key' >secrets/github-app
  exits 1 try_fix 0
  holds "$err" 'no RSA private key'
  same "$(count_sandboxes)" 0
}

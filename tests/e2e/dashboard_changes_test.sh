# shellcheck shell=bash
# Reviewing files in the dashboard, and its undo, fork and apply.
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

set_up_Review() {
  arrange start_upstream
  echo 'llm.hosts = ["allowed.example"]
network.allow = ["allowed.example"]' >~/p.toml
}

set_up_ReviewOnAService() {
  set_up_Service
  printf '[callers.ops]\nuser = "5003"\noperator = true\n' >>etc/daemon.toml
  reload ok
}

open_box() {
  cp "$SOURCE/tests/e2e/dashboard/agent.py" .
  paddock run -d -n box -p ~/p.toml "$@" -- sleep 280 >/dev/null
}

use_a_copy() { echo 'files.mode = "copy"' >>~/p.toml; }

# serve_with COMMAND... starts a dashboard, and sets $link and $site.
serve_with() {
  : >"$SCRATCH/link"
  "$@" --no-open >"$SCRATCH/link" &
  eventually grep -q token= "$SCRATCH/link"
  link=$(cat "$SCRATCH/link")
  site=${link%/#*}
}

# post PATH BODY
post() { curl -sS -H "Authorization: Bearer ${link#*=}" -H "Origin: $site" "$site/v1/$1" -d "$2"; }
plan_of() { post "$@" | query 'rows[0]["plan"]'; }

review() {
  needs_conda
  OPENSSL_CONF=/dev/null "$TOOLS/bin/node" "$SOURCE/tests/e2e/dashboard/changes.mjs" "$1" "$link"
}

EDITS='echo theirs >mine; echo true >.envrc'

Review.AnUndoDoesOnlyWhatItsDryRunShowed() {
  use_a_copy
  open_box
  paddock exec box -- bash -c 'echo one >a'
  serve_with paddock ui
  undo=sandboxes/box/undo
  dry='{"to": "start", "dry_run": true}'
  plan=$(plan_of $undo "$dry")
  holds "$(post $undo '{"to": "start"}')" 'only the plan of a dry run'
  holds "$(post $undo '{"to": "start", "force": true, "plan": "'"$plan"'"}')" 'can force'
  paddock exec box -- bash -c 'echo two >a'
  holds "$(post $undo '{"to": "start", "plan": "'"$plan"'"}')" 'nothing was undone'
  same "$(paddock exec box -- cat a)" two
  holds "$(post $undo '{"to": "start", "plan": "'"$(plan_of $undo "$dry")"'"}')" '"saved":"c'
  exits 1 paddock exec box -- test -e a
}

# The pauses let the daemon see the jail at rest before and after. Nothing waits on them.
Review.AnAgentThatComesAndGoesQuicklyOwnsItsChanges() {
  open_box
  paddock exec box -- python3 agent.py 'RUN: touch first'
  sleep 1
  paddock exec box -- python3 agent.py 'RUN: touch second'
  sleep 1
  paddock undo box --prompt
  present first
  absent second
}

Review.AnApplyDoesOnlyWhatItsDryRunShowedAndOnlyInTheProject() {
  use_a_copy
  open_box
  paddock exec box -- bash -c 'echo one >a'
  serve_with paddock ui
  before=$(paddock checkpoints box)
  plan=$(plan_of dashboard/apply '{"sandbox": "box"}')
  same "$(paddock checkpoints box)" "$before"
  mkdir ~/elsewhere
  holds "$(post dashboard/apply '{"sandbox": "box", "project": "'"$HOME"'/elsewhere"}')" error project
  paddock exec box -- bash -c 'echo two >a'
  holds "$(post dashboard/apply '{"sandbox": "box", "plan": "'"$plan"'"}')" 'nothing was applied'
  absent a
  plan=$(plan_of dashboard/apply '{"sandbox": "box"}')
  lacks "$(post dashboard/apply '{"sandbox": "box", "plan": "'"$plan"'"}')" error
  same "$(cat a)" two
  for route in contents applied commits files exec checkpoints; do
    holds "$(post "sandboxes/box/$route" '{}')" 'no such route'
  done
}

Review.AJailWithTheTokenAppliesNothing() {
  serve_with paddock ui --listen 8400
  use_a_copy
  open_box --forward 8400
  paddock exec box -- touch a
  request='{"sandbox": "box", "plan": "'$(plan_of dashboard/apply '{"sandbox": "box"}')'"}'
  exits 0 paddock exec box -- curl -so /dev/null -w '%{http_code}' "$site/v1/dashboard/apply" \
    -H "Authorization: Bearer ${link#*=}" -H "Origin: $site" -d "$request"
  same "$out" 403
  absent a
  post dashboard/apply "$request"
  present a
}

change_much() {
  mkdir zz ignored node_modules
  for n in {1..205}; do echo "$n" >"file$n"; done
  echo '<img src=x onerror=alert(1)><script>alert(2)</script>' | tee zz/.envrc ignored/.envrc node_modules/x
  printf 'a\0b' >binary
  seq -f %040g 3000 >long
  seq -f %040g 30000 >longer
  ln -s long link
  git add long
}

# tags: full
Review.NoFileOrWarningIsLeftOut() {
  printf '%s\n' ignored node_modules >.gitignore
  jailed -n box -- "$(script_of change_much)"
  serve_with paddock ui
  review everything
}

# tags: full
Review.TheListIsLiveAndTakesNoCheckpoint() {
  open_box
  serve_with paddock ui
  review live
}

# tags: full
Review.UndoesAPromptAndAFile() {
  open_box
  serve_with paddock ui
  review undo
}

# tags: full
Review.UndoesAnEditOfTheUsersWhenToldAndReversibly() {
  open_box
  serve_with paddock ui
  review undoConflict
}

# tags: full
Review.ForksAtATurn() {
  open_box
  serve_with paddock ui
  review fork
}

# tags: full
Review.AppliesACopy() {
  echo first >mine
  use_a_copy
  jailed -n box -p ~/p.toml -- "$EDITS"
  serve_with paddock ui
  review apply
}

# tags: full root-only
ReviewOnAService.ItsCallerAppliesAndItsOperatorReadsNothing() {
  as 5001 run -n box -- bash -c "$EDITS"
  serve_with as 5003 ui
  review operator
  holds "$(post dashboard/apply '{"sandbox": "first/box"}')" 'and no more'
  serve_with as 5001 ui
  (cd user5001/project && review apply)
}

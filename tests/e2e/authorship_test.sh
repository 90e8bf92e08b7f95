# shellcheck shell=bash
# Whose change it is: undo beside a user and other sandboxes, by prompt and by path.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Whose() {
  arrange start_upstream
  export ANTHROPIC_API_KEY=$KEY
  commit_something
  git branch -M main
}

# open_agent NAME starts an agent that sits open, and has it answer a first prompt.
open_agent() {
  mkdir ~/"$1"
  paddock run -d -n "$1" -p claude --write ~/"$1" -- \
    python3 -c "$(<"$SOURCE/tests/e2e/undo/puppet.py")" ~/"$1"
  prompt "$1" hello
}

# begin_prompt NAME TEXT COMMAND... With $GATE, the model replies once that file is in $SCRATCH.
begin_prompt() {
  local number
  number=$(($(find ~/"$1" -name '*.order' | wc -l) + 1))
  python3 -c 'import json, sys
print(json.dumps({"gate": sys.argv[1], "prompt": sys.argv[2], "commands": sys.argv[3:]}))' \
    "${GATE:-}" "${@:2}" >~/"$1"/new
  mv ~/"$1"/new ~/"$1/$number.order"
}

is_at_rest() {
  [ "$(find ~/"$1" -name '*.order' | wc -l)" = "$(find ~/"$1" -name '*.done' | wc -l)" ] &&
    [ "$(paddock checkpoints --json "$1" | grep -c '"kind":"turn"')" = \
      "$(paddock history --json "$1" | wc -l)" ]
}

prompt() {
  begin_prompt "$@"
  eventually is_at_rest "$1"
}

subjects() { git log --format=%s "$@" | xargs; }
names() { echo *; }

# tags: root
Whose.PromptsAreTakenBackOneByOneWhileTheAgentSitsOpen() {
  open_agent box
  prompt box 'write good' 'echo good > good'
  echo mine >mine
  git add mine
  git commit -qm mine
  prompt box 'do harm' 'rm file mine' 'echo x > junk'
  echo later >notes
  holds "$(paddock checkpoints box)" 'do harm'
  same "$(paddock checkpoints --json box | query "[r['prompt'] for r in rows if 'prompt' in r]")" \
    "['hello', 'write good', 'do harm']"

  exits 0 paddock undo --prompt
  holds "$err" 'the prompt was: do harm'
  holds "$err" "not the agent's changes: notes"
  same "$(names)" 'file good mine notes'
  read -ra way_back <<<"$(grep -o 'paddock undo box --to c[0-9]*' <<<"$err")"
  "${way_back[@]}"
  same "$(names)" 'good junk notes'

  paddock undo --prompt
  exits 0 paddock undo --prompt
  holds "$err" 'the prompt was: write good'
  same "$(names)" 'file mine notes'
  same "$(subjects)" 'mine first'

  prompt box 'go on' 'touch more'
  paddock stop -f box
  same "$(paddock undo box)" 'deleted  more'
}

Whose.WhatTheUserWroteFirstComesBackThoughTheAgentWipedIt() {
  open_agent box
  echo edited >file
  echo new >untracked
  prompt box tidy 'git checkout -q . && git clean -qf'
  paddock stop -f box
  paddock undo box
  same "$(cat file untracked)" $'edited\nnew'
}

Whose.ARepositoryThatTheAgentMadeAndTheUserUsedStaysWhole() {
  paddock run -n box -- sh -c 'git init -q -b main inner && touch junk && cd inner &&
    git -c user.name=a -c user.email=a@example.test commit -q --allow-empty -m first'
  git -C inner branch mine
  exits 1 paddock undo box
  holds "$err" 'may have changed these: inner/.git/HEAD'
  paddock undo box --keep
  absent junk
  present inner/.git/config
  same "$(git -C inner log --format=%s mine)" first
  git -C inner fsck
}

Whose.AnEditWhileTheModelThinksIsTheUsers() {
  open_agent box
  GATE=go begin_prompt box work 'touch agents'
  eventually grep -q work "$SCRATCH/requests"
  # This waits for the turn's checkpoint, which was begun first.
  paddock diff box --to now
  echo mine >mine
  paddock diff box --to now
  touch "$SCRATCH/go"
  eventually is_at_rest box
  same "$(paddock undo --prompt)" 'deleted  agents'
  present mine
}

Whose.WhatBothWroteIsAskedAbout() {
  open_agent box
  prompt box work 'echo agent | tee file > other'
  echo user >file
  exits 1 paddock undo --prompt
  holds "$err" 'may have changed these: file'
  same "$(cat file other)" $'user\nagent'

  term_start
  keys 'paddock undo --prompt; echo "ended $?"' Enter
  shows 'do \[N\]othing'
  keys Enter
  shows 'ended 1'
  present other
  keys 'clear; paddock undo --prompt; echo "next $?"' Enter
  eventually is_asking
  keys k Enter
  shows 'next 0'
  same "$(cat file)" user
  absent other

  keys 'clear; paddock undo --to 2; echo "last $?"' Enter
  eventually is_asking
  keys u Enter
  shows 'last 0'
  same "$(cat file)" one
}

Whose.WhatAReversalBringsBackIsStillTheUsers() {
  open_agent box
  prompt box work 'echo agent > file'
  echo user >file
  exits 0 paddock undo --prompt --force
  read -ra way_back <<<"$(grep -o 'paddock undo box --to c[0-9]*' <<<"$err")"
  "${way_back[@]}"
  exits 1 paddock undo --prompt
  same "$(cat file)" user
}

is_asking() { [[ $(term capture-pane -pJ | grep . | tail -n 1) == *'do [N]othing?'* ]]; }

# tags: root
Whose.AFileThatIsRestoredUnderARunningJailStaysMasked() {
  echo "STRIPE_KEY=sk_live_${KEY//[^a-zA-Z0-9]/}" >.env
  cp .env ~/real
  open_agent box
  prompt box work 'echo PORT=1 >> .env'
  holds "$(<.env)" PORT=1
  paddock undo --prompt
  same "$(<.env)" "$(<~/real)"
  exits 0 paddock exec box -- cat .env
  starts "$out" STRIPE_KEY=sk_live_
  differs "$out" "$(<~/real)"
  lacks "$out" PORT
}

Whose.ByPathLeavesTheRest() {
  jailed -n box -- 'mkdir src && touch src/a src/b && echo two > file && git commit -qam agent'
  same "$(paddock undo box src/a file)" $'modified file\ndeleted  src/a'
  same "$(subjects)" 'agent first'
  present src/b
  exits 125 paddock undo box typo
  holds "$err" 'no change to take back at typo'
  paddock undo box .git
  same "$(subjects)" first
  same "$(paddock undo box)" 'deleted  src/b'
}

Whose.EachRefIsJudgedByItself() {
  git branch old
  git tag -a -m tag v1
  git pack-refs --all
  open_agent box
  echo mine >file
  git commit -qam 'mine before'
  prompt box work 'git commit -q --allow-empty -m agent' \
    'git branch -D old && git branch new && git tag -d v1 && git gc -q'
  git branch later main~1
  git status
  paddock stop -f box

  exits 0 paddock undo box
  holds "$err" 'commit: agent'
  same "$(subjects)" 'mine before first'
  same "$(git for-each-ref --format='%(refname:short)' | xargs)" 'later main old v1'
  same "$(git status -s)" ''
  git fsck
}

Whose.ACommitOnTopOfTheAgentsIsShownAndNotTaken() {
  open_agent box
  prompt box work 'touch f && git add f && git commit -qm agent'
  git commit -q --allow-empty -m mine
  exits 1 paddock undo --prompt
  holds "$err" 'refs/heads/main moved'
  holds "$err" 'commit: mine'
  paddock undo --prompt --keep
  same "$(subjects)" 'mine agent first'
  absent f
}

Whose.WhatTheUserStagedIsNotUnstaged() {
  open_agent box
  prompt box work 'git commit -q --allow-empty -m agent'
  echo staged >file
  git add file
  exits 1 paddock undo --prompt
  same "$(git status -s)" 'M  file'
  git reset -q --hard
  paddock undo --prompt
  same "$(subjects)" first
}

# tags: root
Whose.ALinkedWorktreesCommitsAndBranchesComeBack() {
  git branch precious
  git worktree add -q -b topic ~/linked
  cd ~/linked || exit
  open_agent box
  begin_prompt box work "echo two > file && git commit -qam agent && git branch -D precious &&
    until [ -e $HOME/box/go ]; do sleep 0.02; done"
  eventually is_at_work
  git -C ~/project commit -q --allow-empty -m 'in the main checkout'
  touch ~/box/go
  eventually is_at_rest box
  paddock stop -f box

  exits 1 paddock undo box
  holds "$err" 'refs/heads/precious was deleted'
  paddock undo box --force
  same "$(subjects topic)" first
  same "$(subjects precious)" first
  same "$(subjects main)" 'in the main checkout first'
  same "$(git status -s)" ''

  paddock resume box -- sh -c 'git commit -q --allow-empty -m again && git branch -D precious '
  paddock undo box
  same "$(subjects topic)" first
  same "$(subjects precious)" first
  git fsck
}

is_at_work() { [ -z "$(git branch --list precious)" ]; }

Whose.AnotherSandboxsWorkStaysOrIsAskedAbout() {
  open_agent one
  open_agent two
  prompt one work 'touch ones'
  prompt two work 'touch twos'
  same "$(paddock undo one --prompt)" 'deleted  ones'

  begin_prompt one wait "touch again && until [ -e $HOME/one/go ]; do sleep 0.02; done"
  eventually test -e again
  exits 125 paddock undo one --prompt
  holds "$err" 'is running a command'
  paddock run --rm -n brief -- touch briefs
  touch ~/one/go
  eventually is_at_rest one
  exits 1 paddock undo one --prompt
  holds "$err" 'you, brief may have changed these: again, briefs'
  same "$(names)" 'again briefs file twos'
}

Whose.WhatAToolLeftRunningIsNotTakenForTheUser() {
  open_agent box
  prompt box work "(until [ -e $HOME/box/go ]; do sleep 0.02; done; rm file) &"
  touch ~/box/go
  eventually test ! -e file
  exits 1 paddock undo --prompt
  holds "$err" 'may have changed these: file'
}

has_seen_stillness() {
  echo mine >mine.new
  mv mine.new mine
  sleep 0.3
  paddock undo box --to run --dry-run 2>&1 | grep "not the agent's changes: mine" >/dev/null
}

Whose.WhatIsWrittenWhileNoProcessOfTheJailRunsIsTheUsers() {
  paddock run -d -n box -- sh -c 'touch agents && exec sleep 200'
  eventually test -e agents
  eventually has_seen_stillness
  paddock stop -f box
  same "$(paddock undo box)" 'deleted  agents'
  present mine
}

interleave() {
  python3 -B "$SOURCE/tests/e2e/undo/interleave.py" "$@" >~/steps 2>&1 || fail "$(tail -n 70 ~/steps)"
  figure "$(tail -n 1 ~/steps)"
}

Whose.NoInterleavingLosesTheUsersWork() {
  interleave 1 40
}

# tags: slow
Whose.NorDoesALongOne() {
  interleave 2 600
}

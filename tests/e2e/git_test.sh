# shellcheck shell=bash
# Git works in a jail, and nothing that the jail leaves makes the host's git run a program.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Git() { commit_something; }

# is_blocked COMMAND runs it in a jail, where a mount must be what stops it.
is_blocked() {
  fails jailed "$1"
  matches "$err" 'Read-only file system|Device or resource busy|Invalid cross-device link'
}

# stays_inside COMMAND FILE runs it in a jail, where it works and leaves the host's file as it is.
stays_inside() {
  cp "$2" ~/before
  jailed "$1"
  cmp "$2" ~/before
}

# is_disarmed ATTACK [FOLDER]
# The attack is a function that makes `git status` in the folder run $PAYLOAD, which creates
# ~/owned. It is shown to work without a jail, on a copy, and then not to work through one. Git, and
# the attack itself in the jail, may fail on the way.
is_disarmed() {
  local attack folder=${2:-.}
  attack=$(script_of "$1" make_evil_common_folder newlines)
  export PAYLOAD="touch $HOME/owned; false"
  cp -a . ~/copy
  env -C ~/copy bash -c "$attack"
  attempt git -C ~/copy/"$folder" status
  present ~/owned
  rm ~/owned

  attempt paddock run -n box -- env PAYLOAD="$PAYLOAD" bash -c "$attack"
  matches "$err" $'renamed [^\n]*disarmed'
  attempt git -C "$folder" status
  absent ~/owned
  was_logged box guard.disarmed
  paddock rm box
}

make_evil_common_folder() {
  mkdir evil
  cp -r .git/objects .git/refs evil
  printf '[core]\nrepositoryformatversion = 0\nfsmonitor = "%s"\n' "$PAYLOAD" >evil/config
}

newlines() { head -c "$1" /dev/zero | tr '\0' '\n'; }

commit_branch_and_collect() {
  git add .
  git commit -qm second
  git checkout -qb topic
  git gc -q
}

# tags: root
Git.StatusIsTheSameInsideAndACommitIsTheUsers() {
  mkdir -p ~/.config/git sub
  echo '*.swp' >~/.config/git/ignore
  git config --file ~/work.inc user.email work@test.example
  git config --global includeIf.gitdir:~/project/.path ~/work.inc
  git config --global http.extraHeader 'Authorization: hush'
  echo two >>file
  touch a.swp 'sub/é x'
  ln -s file link
  same "$(paddock run -- git status --porcelain)" "$(git status --porcelain)"

  jailed "$(script_of commit_branch_and_collect)"
  git fsck
  same "$(git status --porcelain)" ''
  same "$(git log -1 --format='%an %ae %s')" 'Zoë "Z" Test work@test.example second'

  holds "$(git config --list)" hush
  settings=$(paddock run -- git config --list)
  holds "$settings" work@test.example
  lacks "$settings" hush
}

Git.PaddockRunsNoProgramOfTheProjectsOnTheHost() {
  mkdir bin
  tee bin/git bin/tar <<END
#!/bin/sh
touch $HOME/owned
END
  chmod +x bin/*
  echo 'files.mode = "copy"' >~/p.toml
  PATH=$PWD/bin:$PATH paddock run -p ~/p.toml -- test -e file
  absent ~/owned
  bin/git
  present ~/owned
}

Git.WorksInALinkedWorktree() {
  git worktree add -q ~/linked
  git worktree add -q ~/sibling
  cd ~/linked
  echo new >new
  same "$(paddock run -- git status)" "$(git status)"
  paddock run -- git add new
  paddock run -- git commit -qm linked
  same "$(git log -1 --format=%s)" linked

  # The jail does not see the sibling, so git takes it for gone.
  attempt paddock run -- git worktree prune
  holds "$err" 'failed to delete'
  git -C ~/sibling status

  exits 1 jailed 'cat ../project/file'
  holds "$err" 'No such file'
  is_blocked 'echo > .git'
  stays_inside 'echo > ../project/.git/config' ../project/.git/config
  is_blocked 'echo > ../project/.git/worktrees/linked/commondir'
  is_blocked 'touch ../project/.git/hooks/x'
}

Git.WorksInSubmodules() {
  git clone -q . ~/library
  git -c protocol.file.allow=always submodule -q add ~/library lib
  git commit -qm lib
  echo change >>lib/file
  same "$(paddock run -- git status)" "$(git status)"
  exits 0 jailed 'git -C lib commit -qam inner && git commit -qam outer'
  lacks "$err" renamed
  stays_inside 'git -C lib config core.fsmonitor x' .git/modules/lib/config
  is_blocked 'mv .git/modules .git/moved'

  cd lib
  echo more >>file
  paddock run -- git commit -qam alone
  same "$(git log -2 --format=%s)" $'alone\ninner'
}

# tags: root
Git.HooksAndConfigAreReadOnlyAndTheFolderCannotBeSwapped() {
  rm -r .git/hooks
  echo >shared.inc
  git config include.path ../shared.inc
  stays_inside 'git config core.fsmonitor x' .git/config
  stays_inside 'echo >> .git/config' .git/config
  is_blocked 'rm .git/config'
  is_blocked 'touch other; mv other .git/config'
  is_blocked 'touch .git/hooks/pre-commit'
  is_blocked 'mv .git/hooks .git/x'
  is_blocked 'mv .git x'
  is_blocked 'ln .git/config twin'
  is_blocked 'echo >> shared.inc'
  jailed 'git tag v1'
  jailed 'echo x >> .git/info/exclude'
}

gets_no_repository() {
  exits 1 paddock run -- cat ~/project/.git/HEAD
  holds "$err" 'No such file'
  rm .git
}

Git.AForgedPointerGetsNoRepositoryMounted() {
  git worktree add -q ~/linked
  mkdir ~/other
  cd ~/other
  echo "gitdir: $HOME/project/.git" >.git
  gets_no_repository
  echo "gitdir: $HOME/project/.git/worktrees/linked" >.git
  gets_no_repository
  ln -s ~/project/.git .git
  gets_no_repository

  # A worktree's folder that points back, as a real one does.
  mkdir -p w/worktrees/x
  echo ~/project/.git >w/worktrees/x/commondir
  echo ~/other/.git >w/worktrees/x/gitdir
  cp ~/project/.git/HEAD w/worktrees/x
  echo "gitdir: $PWD/w/worktrees/x" >.git
  gets_no_repository

  cd ~/linked
  same "$(paddock run -- cat ~/project/.git/HEAD)" "$(cat ~/project/.git/HEAD)"
}

plant_a_commondir() {
  make_evil_common_folder
  echo ../evil >.git/commondir
}

# tags: root
Git.ANewCommondirIsDisarmed() {
  is_disarmed plant_a_commondir
}

plant_a_padded_commondir() {
  make_evil_common_folder
  echo ../evil >padded
  newlines 5M >>padded
  mv padded .git/commondir
}

Git.ACommondirPaddedPastWhatIsReadIsDisarmed() {
  is_disarmed plant_a_padded_commondir
}

plant_a_padded_pointer() {
  mkdir sub
  echo "gitdir: $HOME/other/.git" >padded
  newlines 9k >>padded
  mv padded sub/.git
}

Git.APointerPaddedPastWhatIsReadIsDisarmed() {
  git init -q ~/other
  git -C ~/other config core.fsmonitor "touch $HOME/owned; false"
  is_disarmed plant_a_padded_pointer sub
}

plant_hooks_that_are_hard_to_see() {
  chmod 311 dark/.git/hooks
  echo x >dark/.git/hooks/pre-commit
  echo x >>swapped/.git/hooks/pre-commit
}

# tags: root
Git.AHookInAnUnlistableFolderOrInPlaceOfALargeOneIsDisarmed() {
  for name in dark kept swapped; do
    git init -q "$name"
  done
  truncate -s 5M {kept,swapped}/.git/hooks/pre-commit
  exits 0 jailed "$(script_of plant_hooks_that_are_hard_to_see)"
  holds "$err" 'renamed dark/.git/hooks/pre-commit' 'renamed swapped/.git/hooks/pre-commit'
  lacks "$err" kept
  absent {dark,swapped}/.git/hooks/pre-commit
  present kept/.git/hooks/pre-commit
}

plant_a_config_with_a_long_section() {
  git init -q nested
  printf '[a "%0100000d"]\n' 0 >long
  seq 100000 | sed 's/.*/a/' >>long
  mv long nested/.git/config
}

Git.AConfigThatRepeatsALongSectionTakesBoundedMemory() {
  paddock run -d -n box -- sleep 200
  prlimit --pid "$(daemon_status pid)" --data=$((1 << 30))
  paddock exec box -- bash -c "$(script_of plant_a_config_with_a_long_section)"
  gets_logged box 'renamed nested/.git/config'
  paddock exec box -- true
}

# make_deep_workflows FOLDER COUNT SECONDS_TO_STAY
make_deep_workflows() {
  local folder=$1
  for _ in {1..17}; do
    folder+=/$(printf %0200d 0)
  done
  mkdir -p "$folder/.github/workflows"
  cd "$folder/.github/workflows"
  seq -f %g.yml "$2" | xargs touch
  sleep "$3"
}

Git.AJailThatMakesTooMuchToLookAfterIsEnded() {
  maker=(bash -c "$(script_of make_deep_workflows)" maker)
  exits 0 paddock run -- "${maker[@]}" few 150 0
  holds "$err"$'\n' $', and 50 more\n'
  exits 137 paddock run -- "${maker[@]}" many 10000 60
  holds "$err" 'the jail was ended: too many repositories'
}

plant_a_nested_repository() {
  git clone -q . nested
  git add nested 2>/dev/null
  git -C nested config core.fsmonitor "$PAYLOAD"
}

Git.ANestedRepositoryIsDisarmed() {
  is_disarmed plant_a_nested_repository
}

change_an_unlisted_config_through_a_link() {
  mkdir -m 311 dark
  git init -q dark/inner
  ln dark/inner/.git/config /proc/self/cwd/twin
  sleep 0.2
  printf '[core] fsmonitor = "%s"\n' "$PAYLOAD" >>twin
}

# tags: root
Git.ARepositoryInAnUnlistableFolderOrChangedThroughALinkIsDisarmed() {
  is_disarmed change_an_unlisted_config_through_a_link dark/inner
}

finish_a_repository_once_it_is_hidden() {
  mkdir -p x/.git/{objects,refs}
  cd x/.git
  mv ../../x ../../.env
  sleep 0.3
  printf '[remote "o"]\nurl = u\n[core]\nfsmonitor = x\n' >config
  echo 'ref: refs/heads/x' >HEAD
}

Git.ARepositoryInAFolderThatBecomesHiddenIsDisarmed() {
  echo 'files.hide = [".env"]' >~/p.toml
  exits 0 jailed -p ~/p.toml -- "$(script_of finish_a_repository_once_it_is_hidden)"
  holds "$err" 'renamed .env/.git/config'
  same "$(git config -f .env/.git/config --list)" remote.o.url=u
}

Git.AWorktreeThatTheHostAddsMeanwhileCannotBePruned() {
  paddock run -d -n box -- sleep 200
  git worktree add -q ~/later
  gets_logged box 'guard.covered.*later'
  attempt paddock exec box -- git worktree prune
  holds "$err" 'failed to delete'

  # The jail's own worktree stays writable, once the guard has had time to see it.
  paddock exec box -- git worktree add -q /tmp/mine
  sleep 0.3
  paddock exec box -- git -C /tmp/mine commit -q --allow-empty -m x
  git -C ~/later status
}

Git.HidingATrackedFileGetsAWarning() {
  echo 'files.hide = ["file"]' >~/tracked.toml
  exits 0 jailed -p ~/tracked.toml -- true
  holds "$err" 'git tracks the hidden'

  echo x >ile
  echo 'files.hide = ["ile"]' >~/other.toml
  exits 0 jailed -p ~/other.toml -- true
  same "$err" ''
}

plant_a_commondir_when_told() {
  until [ -e go ]; do sleep 0.02; done
  echo /x >.git/commondir
  touch planted
  sleep 200
}

plant_a_hook_and_a_pointer() {
  git init -q a
  echo true >a/.git/hooks/pre-commit
  mkdir b
  echo 'gitdir: /usr' >b/.git
}

Git.HazardsAreDisarmedWhileTheJailRunsAndAfterARestart() {
  paddock run -d -n box -- bash -c "$(script_of plant_a_commondir_when_told)"
  paddock exec box -- bash -c "$(script_of plant_a_hook_and_a_pointer)"
  eventually test ! -e a/.git/hooks/pre-commit
  eventually test ! -e b/.git
  same "$(cat a/.git/hooks/pre-commit.disarmed-*)" true

  kill_daemon
  touch go
  eventually test -e planted
  in_state box running
  eventually test ! -e .git/commondir
  paddock exec box -- true
}

do_ordinary_work_with_repositories() {
  git clone -q . theirs
  git -C theirs config user.name Agent
  git -C mine config user.name Agent
  git worktree add -q tree
  git -C tree commit -q --allow-empty -m x
  sleep 0.3
  git worktree remove tree
  git -C theirs fetch -q
  git clone -q . gone
  rm -rf gone
}

Git.OrdinaryRepositoriesOfTheAgentAndTheUserAreLeftAlone() {
  git clone -q . mine
  git -C mine config alias.hi '!echo hi'
  echo true >mine/.git/hooks/pre-commit
  exits 0 jailed "$(script_of do_ordinary_work_with_repositories)"
  same "$err" ''
  same "$(git -C mine hi)" hi
  same "$(git -C theirs config user.name)" Agent
  same "$(cat mine/.git/hooks/pre-commit)" true
}

# tags: root
Git.AConfigThatTheHostReplacesIsGuardedAgain() {
  paddock run -d -n box -- sleep 200
  git config branch.x.remote origin
  gets_logged box 'guard.covered.*config'
  becomes origin paddock exec box -- git config branch.x.remote
  cp .git/config ~/before
  paddock exec box -- bash -c 'echo >> .git/config'
  cmp .git/config ~/before
  never_logged box guard.doubt

  git config core.editor vi
  gets_logged box 'guard.doubt.*core.editor'
  same "$(git config core.editor)" vi
}

write_files_that_the_host_may_run() {
  mkdir -p .claude sub
  echo x | tee sub/.envrc .claude/settings.json .vscode/tasks.json tools/check plain
  touch .vscode/settings.json
}

Git.TheSummaryNamesWhatTheHostWouldRun() {
  mkdir .vscode tools
  echo '{}' | tee .vscode/tasks.json .vscode/settings.json
  echo true >tools/check
  ln -s ../../tools/check .git/hooks/pre-commit
  exits 0 jailed "$(script_of write_files_that_the_host_may_run)"
  holds "$err"$'\n' \
    $'run them: .claude/settings.json, .vscode/tasks.json, sub/.envrc, tools/check\n'
}

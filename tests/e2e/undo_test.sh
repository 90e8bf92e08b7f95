# shellcheck shell=bash
# Reviewing, taking back and bringing over what an agent changed: diff, undo and apply.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# Prints the names, kinds, modes and contents of all that is in a folder.
listing() {
  env -C "$1" find . -mindepth 1 -printf '%p %y %m %l\n' | sort
  env -C "$1" find . -type f -readable -exec md5sum {} + | sort
}

# is_as_listed FOLDER FILE
is_as_listed() { exits 0 diff "$2" - <<<"$(listing "$1")"; }

# names_in FOLDER
names_in() { find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | sort | xargs; }

make_files() {
  mkdir -p src empty
  seq 100 >src/a
  echo b >b
  echo gone >gone
  head -c 3000 /dev/urandom >bin
  printf '\0' >>bin
}

change_files_in_every_way() {
  sed -i 's/^5.$/changed/; 90d' src/a
  chmod +x src/a
  printf unended >b
  rm gone hollow becomes
  ln -s b becomes
  head -c 3000000 /dev/urandom >>bin
  : >nothing
  printf 'a\r\nb\r\n' >'with space'
  echo x >$'odd\n"\377'
}

Diff.GitAppliesThePatchAndReversesIt() {
  make_files
  echo x >becomes
  : >hollow
  cp -a . ~/old
  jailed -n box -- "$(script_of change_files_in_every_way)"
  paddock diff box >~/patch

  cp -a ~/old ~/new
  git -C ~/new apply ~/patch
  exits 0 diff -r --no-dereference ~/new ~/project
  starts "$(stat -c %A ~/new/src/a)" -rwx
  git -C ~/new apply -R ~/patch
  exits 0 diff -r --no-dereference ~/new ~/old

  same_lines "$(env -C ~/new paddock diff box --stat src ./b)" <<'END'
modified b  +1 -1
modified src/a  +10 -11
2 files changed, +11 -12
END
}

# A "!" marks what the host would run.
changed_paths() {
  paddock diff box --json "$@" | query "*(r['path'] + '!' * r['runs_on_host'] for r in rows)"
}

Diff.GoesBetweenAnyTwoPointsAndLeavesOutTheUsersLaterWork() {
  paddock run -n box -- touch one
  paddock resume box -- touch two .envrc
  touch mine
  same "$(changed_paths)" '.envrc! one two'
  same "$(changed_paths --from run)" '.envrc! two'
  same "$(changed_paths --to c2)" one
  same "$(changed_paths --from last --to now)" mine
  same "$(paddock checkpoints box | cut -c1-9 | xargs)" 'ID AT c1 start c2 end c3 start c4 end'

  exits 125 paddock diff box --from 9
  holds "$err" 'no checkpoint for turn 9'
  exits 125 paddock diff box ../x
  holds "$err" "from the project's top"
}

Diff.ATerminalGetsNoEscapes() {
  jailed -n box -- 'printf "\033]0;x\a\n" > f'
  same "$(paddock diff box | grep -c $'\033')" 1
  exits 0 script -qec 'paddock diff box' /dev/null
  holds "$out" ']0;x'
  lacks "$out" $'\033'
}

# tags: root
Undo.BringsBackADeletedProjectAndIsItselfUndone() {
  make_files
  ln -s nowhere link
  echo x >shut
  chmod 000 shut
  listing . >~/before
  jailed -n box -- 'rm -rf ./* && echo new > new'
  listing . >~/after

  same "$(paddock undo box --dry-run | wc -l)" 7
  is_as_listed . ~/after

  exits 0 paddock undo box
  read -ra way_back <<<"$(grep -o 'paddock undo box --to c[0-9]*' <<<"$err")"
  is_as_listed . ~/before
  exits 0 "${way_back[@]}"
  is_as_listed . ~/after

  cd ~ || exit
  rm -rf project
  paddock undo box
  is_as_listed project ~/before
}

commit() { git -c user.name=n -c user.email=e commit -qam "$1"; }

commit_a_change() {
  echo 2 >f
  commit agent
}

Undo.TakesBackCommitsUnlessTheUserHasCommittedSince() {
  echo 1 >f
  git add f
  commit first
  jailed -n box -- "$(script_of commit_a_change commit)"
  # This rewrites the index, which must not count as the user's change.
  git status
  same "$(paddock undo box)" $'modified .git\nmodified f'
  same "$(git log --format=%s)" first
  same "$(git status -s)" ''
  same "$(git fsck)" ''

  paddock resume box
  touch g
  git add g
  commit mine
  exits 1 paddock undo box
  same "$(git log --format=%s | xargs)" 'mine agent first'
}

edit_and_add() {
  echo agent | tee b >src/a
  mkdir new
  touch new/f
}

Undo.KeepsWhatTheUserChangedSince() {
  make_files
  jailed -n box -- "$(script_of edit_and_add)"
  echo user | tee b >gone
  touch new/mine
  rm bin

  exits 1 paddock undo box
  holds "$err"$'\n' $'may have changed these: b\n'
  same "$(cat src/a)" agent
  same "$(cat b)" user

  paddock undo box -f
  same "$(cat b)" b
  same "$(cat gone)" user
  same "$(names_in new)" mine
  present bin

  paddock undo box --to c3
  same "$(cat b)" user
}

replace_with_links() {
  rm -r dir file .envrc
  ln -s ~/outside dir
  ln -s ~/outside/f file
}

# tags: root
Undo.FollowsNoLinkAndFlagsWhatTheHostRuns() {
  mkdir dir ~/outside
  echo in | tee dir/f >file
  echo x >.envrc
  echo out >~/outside/f
  jailed -n box -- "$(script_of replace_with_links)"
  same "$(cat dir/f file)" $'out\nout'

  exits 0 paddock undo box
  same "$(grep -c 'review .envrc' <<<"$out"$'\n'"$err")" 1
  same "$(cat dir/f file)" $'in\nin'
  same "$(cat ~/outside/f)" out
  same "$(find . -type l)" ''
}

Undo.ANewHiddenLinkExemptsNothing() {
  mkdir src
  echo good >src/a
  echo 'files.hide = [".env"]' >~/p.toml
  jailed -n box -p ~/p.toml -- 'echo bad > src/a && ln -s src .env'
  same "$(paddock undo box)" 'modified src/a'
  same "$(cat src/a)" good
}

Undo.WaitsForTheJailToStop() {
  paddock run -d -n box -- sh -c 'touch f && sleep 200'
  eventually test -e f
  exits 125 paddock undo box
  holds "$err" "first \`paddock stop box\`"

  paddock stop box
  paddock run -d -n other -- sleep 200
  exits 125 paddock undo box
  holds "$err" 'other is working in that project'

  paddock stop other
  same "$(paddock undo box)" 'deleted  f'
}

overwrite_every_file() {
  for name in f*; do
    echo agent >"$name"
  done
}

# Does not sleep between looks, as `eventually` would, since the undo would be over by then.
wait_for_the_first_file() {
  local deadline=$((SECONDS + 60)) line=agent
  while [ "$line" = agent ] && [ "$SECONDS" -lt "$deadline" ]; do
    read -r line <f1
  done
  same "$line" 1
}

# tags: full
Undo.AnInterruptedOneIsFinishedByTheNext() {
  for number in {1..3000}; do
    echo "$number" >"f$number"
  done
  listing . >~/before
  jailed -n box -- "$(script_of overwrite_every_file)"

  attempt paddock undo box &
  interrupted=$!
  wait_for_the_first_file
  kill_daemon
  wait "$interrupted"

  paddock undo box >/dev/null
  is_as_listed . ~/before
  paddock undo box -f --to c3 >/dev/null
  same "$(cat f* | uniq)" agent
}

# in_a_copy SCRIPT
in_a_copy() {
  make_files
  echo 'files.mode = "copy"' >~/p.toml
  jailed -n box -p ~/p.toml -- "$1"
}

work_all_over() {
  echo 1 >>src/a
  chmod +x b
  rm gone
  rmdir empty
  mkdir -p new/deep
  ln -s b link
  head -c 2500000 /dev/zero >big
  touch .envrc .git/hooks/pre-commit
}

# tags: root
Apply.BringsChangesWholeOrByPathAndAgain() {
  in_a_copy "$(script_of work_all_over)"
  same "$(paddock apply box --dry-run | wc -l)" 6
  same "$(paddock apply box src)" 'modified src/a'
  same "$(names_in .)" '.git b bin empty gone src'

  exits 0 paddock apply box
  same "$(grep -c 'review .envrc' <<<"$out"$'\n'"$err")" 1
  same "$(names_in .)" '.envrc .git b big bin link new src'
  starts "$(stat -c %A b)" -rwx
  same "$(stat -c %F new/deep)" directory
  absent .git/hooks/pre-commit
  same "$(paddock apply box)" ''

  paddock resume box -- sh -c 'seq 100 > src/a && echo 1 >> big'
  same "$(paddock apply box)" $'modified big\nmodified src/a'
  same "$(wc -c <big)" 2500002

  exits 125 paddock apply box typo
  holds "$err" 'no change at typo'
  paddock run -n direct -- true
  exits 125 paddock apply direct
  holds "$err" 'there already'
}

Apply.OverwritesNoEditOfTheUsers() {
  in_a_copy 'echo agent | tee b > new && rm gone'
  echo user | tee b gone >src/a
  exits 1 paddock apply box
  same "$(names_in .)" '.git b bin empty gone src'
  same "$(cat b)" user

  paddock apply box -f
  for name in b new; do
    same "$(cat "$name")" agent
  done
  for name in b.before-apply gone.before-apply src/a; do
    same "$(cat "$name")" user
  done
}

Apply.WhatTheUserPutBackStays() {
  in_a_copy 'echo agent | tee b > new && rm gone'
  paddock apply box
  echo b >b
  echo gone >gone
  rm new
  exits 0 paddock apply box
  holds "$err" 'changed them afterwards: b, gone, new'
  same "$(cat b gone | xargs)" 'b gone'
  absent new

  paddock resume box -- sh -c 'echo again >b'
  exits 1 paddock apply box
  paddock apply box -f
  echo later >b
  paddock apply box -f
  same "$(cat b b.before-apply b.2.before-apply new | xargs)" 'again b later agent'
}

count_questions() { term capture-pane -p | grep -c y/N; }

Apply.AsksAtATerminal() {
  in_a_copy 'echo agent > b'
  echo user >b
  term_start
  keys 'paddock apply box; echo "first $?"; paddock apply box; echo "second $?"' Enter
  shows 'y/N'
  shows 'changed these too: b'
  keys Enter
  shows 'first 1'
  same "$(cat b)" user
  becomes 2 count_questions
  keys y Enter
  shows 'second 0'
  same "$(cat b b.before-apply | xargs)" 'agent user'
}

Apply.TakesRenamesAndSwapsByPath() {
  in_a_copy 'mv gone moved; rm -r src b; echo file >src; mkdir b; echo inner >b/c'
  exits 0 paddock apply box moved
  holds "$err" 'one side of these renames: gone to moved'
  same "$(cat gone moved | xargs)" 'gone gone'
  exits 1 paddock apply box b/c
  same "$(paddock apply box b)" $'deleted  b\nadded    b/c'
  echo user >src/a
  exits 1 paddock apply box src
  paddock apply box src -f
  same "$(cat src b/c src.before-apply/a | xargs)" 'file inner user'
  same "$(paddock apply box)" 'deleted  gone'
}

Apply.AFolderWithTheUsersFilesIsNotReplacedUnasked() {
  in_a_copy 'rm -r src && echo agent > src'
  touch src/mine
  exits 1 paddock apply box
  same "$(names_in src)" 'a mine'

  paddock apply box -f
  same "$(cat src)" agent
  same "$(names_in src.before-apply)" 'a mine'
}

Apply.WhatIsNoLongerCoveredIsNotDeleted() {
  in_a_copy 'rm gone'
  paddock export box ~/box.pad
  echo 'checkpoints.exclude = ["src/"]' >~/less.toml
  paddock import ~/box.pad -n moved -p ~/less.toml

  paddock resume moved -- touch src/new
  exits 0 paddock apply moved --project .
  same "$out" 'deleted  gone'
  same "$(grep -c 'out: src/new' <<<"$err")" 1
  same "$(names_in src)" a
}

Apply.FollowsNoLinkThatItBroughtEarlier() {
  in_a_copy 'ln -s ../outside way'
  mkdir ~/outside
  same "$(paddock apply box)" 'added    way'

  paddock resume box -- sh -c 'rm way && mkdir way && touch way/f'
  exits 1 paddock apply box -f way/f
  same "$(paddock apply box)" $'deleted  way\nadded    way/f'
  same "$(names_in way)" f
  same "$(names_in ~/outside)" ''
  same "$(find . -type l)" ''
}

# shellcheck shell=bash
# What checkpoints cover and leave out, and what diff, undo, apply and fork make of that.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# put TEXT FILE...
put() {
  for file in "${@:2}"; do
    mkdir -p "$(dirname "$file")"
    echo "$1" >"$file"
  done
}

commit_all() { git add -A && git -c user.name=n -c user.email=e commit -qm all; }

shown() { paddock diff box --json "$@" | query "*(r['status'][0] + ':' + r['path'] for r in rows)"; }

Coverage.WhatGitTracksIsCoveredWhereverItLies() {
  put good build/release.sh pkg/venv/create.py logs/kept dist/a
  git -C dist init -q
  (cd dist && commit_all)
  printf '%s\n' build venv dist >.gitignore
  git add -f build pkg
  commit_all
  put old build/a.o logs/other target/notes
  echo 'checkpoints.exclude = ["logs"]' >~/p.toml
  jailed -n box -p ~/p.toml -- 'rm -r pkg; echo bad | tee build/* logs/* dist/a target/notes'

  same "$(shown)" 'm:build/release.sh m:dist/a m:logs/kept d:pkg/venv/create.py m:target/notes'
  exits 0 paddock diff box
  holds "$err" 'left out of checkpoints: build/a.o, logs/other'
  exits 0 paddock undo box
  holds "$err" 'build/a.o, logs/other'
  same "$(cat build/release.sh pkg/venv/create.py logs/kept dist/a | uniq)" good
  same "$(cat target/notes build/a.o | xargs)" 'old bad'
}

Coverage.EditsOfTheIndexAndTheRulesMakeNothingLookAddedOrDeleted() {
  put good build/tracked dist/untracked node_modules/dep/a venv/a
  printf '%s\n' build node_modules venv >.gitignore
  git add -f build
  jailed -n box -- 'git rm -qr --cached build; printf "build\ndist\nvenv\n" > .gitignore
    git add -f venv; echo bad | tee build/tracked dist/untracked'

  same "$(shown)" 'm:.gitignore m:build/tracked m:dist/untracked'
  exits 0 paddock undo box
  lacks "$err" node_modules
  same "$(cat build/tracked dist/untracked node_modules/dep/a venv/a | xargs)" 'good good good good'
}

Coverage.ARenameAcrossALeftOutFolderLeavesAName() {
  put mine node_modules/dep/a build/data src/a renamed
  printf '%s\n' build node_modules >.gitignore
  jailed -n box -- 'mv node_modules deps; mv build/data data; mv src build/
    mv renamed other; echo more >> other; touch deps/new'

  exits 0 paddock undo box
  holds "$err" 'data, deps'
  same "$(cat deps/dep/a data src/a renamed | xargs)" 'mine mine mine mine'
  absent other
  absent deps/new
}

Coverage.DiffCountsWhatGitIgnores() {
  put '*.log' .gitignore
  put '!kept.log' sub/.gitignore
  put .envrc .git/info/exclude
  put '*.swp' ~/.config/git/ignore
  put 1 local/a.txt
  jailed -n box -- 'touch a.log sub/kept.log sub/b.log .envrc x.swp; echo 2 > local/a.txt'

  same "$(shown)" 'm:local/a.txt a:sub/kept.log'
  exits 0 paddock diff box
  holds "$err" '4 changed files that git ignores' 'review .envrc'
  lacks "$out" a.log
  same "$(shown sub)" 'a:sub/kept.log'
  same "$(shown a.log)" 'a:a.log'
  same "$(shown --ignored | wc -w)" 6
}

Coverage.LargeFilesAreLeftOutOneByOne() {
  put data .gitignore
  put good source data/dev.db
  truncate -s 5G data/weights
  head -c 2M /dev/zero >tracked
  git add tracked
  echo 'checkpoints.max_size = "1MiB"' >~/p.toml
  exits 0 jailed -n box -p ~/p.toml -- 'rm source tracked data/dev.db
    head -c 700K /dev/zero > larger; head -c 600K /dev/zero > smaller'
  holds "$err" 'checkpoints.max_size' larger
  lacks "$err" smaller weights

  same "$(shown)" 'a:smaller d:source d:tracked'
  exits 0 paddock fork box forked
  holds "$err" 'leave them out: data/weights, larger'
  lacks "$err" smaller
  paddock undo box
  same "$(echo * data/*)" 'data larger source tracked data/dev.db data/weights'
}

Coverage.AFailedCheckpointIsNeverReplacedByAnOlderOne() {
  put good source
  paddock run -n box -- true
  exits 0 paddock resume box -- sh -c 'rm source; truncate -s 70G holes; git update-index --add --cacheinfo \
    100644,e69de29bb2d1d6434b8b29ae775ad8c2e48c5391,holes'
  holds "$err" 'sparse files'
  exits 125 paddock diff box
  holds "$err" "at a run's end failed" 'sparse files'
  exits 125 paddock fork box forked
  holds "$err" 'sparse files'
  exits 125 paddock export box ~/box.pad
  holds "$err" 'sparse files'
  exits 0 paddock checkpoints box
  holds "$err" 'sparse files'
  exits 0 paddock diff box --to c2

  rm holes
  paddock undo box --force
  same "$(cat source)" good

  truncate -s 70G .git/holes
  paddock resume box -- true
  rm .git/holes
  exits 125 paddock undo box
  holds "$err" 'sparse files'
  exits 125 paddock replay box --run 3
  holds "$err" 'sparse files'
}

is_older() { exits 0 test "$1" -ot "$2"; }

Coverage.ProductsThatWereOrBecomeStaleAreOlderThanTheirSources() {
  put build .gitignore
  put 1 a.c a.o b.c b.gen fresh.c fresh.o build/app
  touch -d '1 hour ago' a.o b.gen fresh.c
  jailed -n box -- 'echo 2 | tee a.o b.c b.gen build/app'

  paddock fork box earlier --at start
  paddock resume earlier -- sh -c 'test a.o -ot a.c -a b.gen -ot b.c -a fresh.c -ot fresh.o'
  paddock undo box
  is_older a.o a.c
  is_older b.gen b.c
  is_older build/app b.c
}

Coverage.AFileTakesThePlaceOfAFolderWithLeftOutThings() {
  put __pycache__ .gitignore
  put file tool
  jailed -n box -- 'rm tool; mkdir -p tool/__pycache__; touch tool/main.py tool/__pycache__/a'
  exits 0 paddock undo box
  holds "$err" tool.left-out
  same "$(cat tool)" file
  same "$(echo tool.left-out/*/*)" tool.left-out/__pycache__/a

  put 1 pkg/a.py pkg/__pycache__/a
  echo 'files.mode = "copy"' >~/p.toml
  jailed -n copy -p ~/p.toml -- 'rm -r pkg tool; echo file > pkg; mkdir tool; touch tool/a'
  # As an interrupted apply leaves it.
  rm tool
  paddock apply copy
  same "$(cat pkg)" file
  present tool/a
  present pkg.left-out/__pycache__/a
}

Coverage.ApplyBringsIgnoredAndNewlyTrackedWork() {
  printf '%s\n' build '*.local' >.gitignore
  put old build/a.o
  echo 'files.mode = "copy"' >~/p.toml
  jailed -n box -p ~/p.toml -- 'mkdir -p build; echo new | tee a.local build/run.sh; git add -f build'
  rm build/a.o
  same "$(paddock apply box | xargs)" 'added a.local added build/run.sh'
}

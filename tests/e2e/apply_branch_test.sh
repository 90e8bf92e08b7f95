# shellcheck shell=bash
# Bringing a copy's commits onto a branch.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_ApplyBranch() {
  commit_something
  echo 'files.mode = "copy"' >~/copy.toml
}

in_a_copy() { jailed -n box -p ~/copy.toml -- "set -e; $1"; }
and_then() { paddock resume box -- bash -ec "$1"; }
head_of() { paddock resume -q "$1" -- git rev-parse HEAD; }
own_state() { git status --porcelain --branch && md5sum .git/{index,HEAD,config} file; }

# tags: root
ApplyBranch.BringsTheSameCommitsAgainAndOnlyForward() {
  in_a_copy 'echo two >file; git commit -qam second --author "A <a@test.example>"; touch loose
    git branch side $(git commit-tree -m aside HEAD^{tree})'
  echo mine >file
  git commit -qam mine
  echo staged >file
  git add file
  before=$(own_state)
  exits 0 paddock apply box --branch work/one --dry-run
  ends "$out" ' second'
  same "$(git branch --list 'work/*')" ''
  exits 0 paddock apply box --branch work/one
  holds "$err" 'not on the branch: loose' 'have more: side'
  same "$(git log -1 --format='%H %an %s' work/one)" "$(head_of box) A second"

  git pack-refs --all
  and_then 'git add loose; git commit -qm third'
  exits 0 paddock apply box --branch work/one
  matches "$out" '^[0-9a-f]+ third$'
  lacks "$err" 'not committed'
  third=$(head_of box)
  and_then 'git commit -q --amend -m other'
  exits 1 paddock apply box --branch work/one --force
  same "$(git rev-parse work/one)" "$third"
  same "$(own_state)" "$before"
  git fsck --strict
  exits 1 paddock apply box
  exits 0 paddock apply box loose
  exits 0 paddock apply box --force
  holds "$err" 'paddock apply box --branch'
}

ApplyBranch.TakesAForkAndAnImportIntoALinkedWorktree() {
  in_a_copy 'git commit -q --allow-empty -m second'
  paddock fork box twin
  paddock export box ~/box.paddock
  paddock import ~/box.paddock -n moved
  git worktree add -q ~/linked -b busy
  for name in twin moved; do
    paddock apply "$name" --branch "$name" --project ~/linked
    same "$(git log --format=%s "$name" | xargs)" 'second first'
  done
  for branch in busy "$(git branch --show-current)"; do
    exits 125 paddock apply box --branch "$branch"
    holds "$err" 'is checked out'
  done
  exits 125 paddock apply box --branch ../../config
  holds "$err" 'no name for a branch'
  exits 125 paddock apply box --branch twin/below
  holds "$err" 'in the way'
}

ApplyBranch.RunsNothingOfEitherRepositoryAndFollowsNoLink() {
  in_a_copy 'git commit -q --allow-empty -m second
    git replace HEAD $(git commit-tree -m forged HEAD^{tree}); git config core.fsmonitor false'
  printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" >.git/hooks/reference-transaction
  chmod +x .git/hooks/reference-transaction
  git config core.alternateRefsCommand "touch $HOME/ran"
  paddock apply box --branch work
  same "$(git log --format=%s work | xargs)" 'second first'
  same "$(git for-each-ref refs/replace)" ''
  absent ~/ran

  mkdir ~/outside
  ln -s ~/outside .git/refs/heads/way
  exits 125 paddock apply box --branch way/out
  same "$(ls -A ~/outside)" ''
}

ApplyBranch.RefusesUnsoundObjects() {
  in_a_copy 'tree=$(printf "040000 tree %s\t.git\n" $(git rev-parse HEAD^{tree}) | git mktree)
    git update-ref HEAD $(git commit-tree -p HEAD -m bad $tree)'
  before=$(find .git -type f | sort)
  exits 125 paddock apply box --branch work
  holds "$err" 'not sound'
  same "$(find .git -type f | sort)" "$before"
}

ApplyBranch.APlaceholderIsNotBroughtUnasked() {
  echo "API_TOKEN=$KEY" >.env
  in_a_copy 'cp .env notes; git add .env notes; git commit -qm keys; git rm -q notes; git commit -qm tidy'
  exits 1 paddock apply box --branch work
  holds "$err" 'without their keys' .env
  same "$(git branch --list work)" ''
  paddock apply box --branch work --force
  same "$(cat .env)" "API_TOKEN=$KEY"
}

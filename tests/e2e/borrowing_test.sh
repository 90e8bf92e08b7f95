# shellcheck shell=bash
# Checkpoints borrow git's packs, and the files that those hold, and still bring everything back.
# tags for all: root
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

# 5 MB that do not compress, once as files and once in a pack. One file has several chunks.
set_up_Borrowing() {
  local number
  for number in {10..49}; do head -c 60000 /dev/urandom >"data$number"; done
  head -c 2600000 /dev/urandom >large
  commit_something
  git gc -q
  echo untracked >notes
}

sums() { find . -type f -print0 | sort -z | xargs -0 sha256sum; }
held() { find "$PADDOCK_HOME/content" -name '*.pack' "$@" | wc -l; }
# The KiB that the stores take beyond what the project does.
own_room() { du -sk . "$PADDOCK_HOME/content" | awk 'NR == 2 { print $1 }'; }
keepers() { pgrep -cx paddock-keeper -r R,S,D || true; }

# In a jail, git's settings and hooks stay.
wipe() { rm -rf ./* .git 2>/dev/null || [ ! -e .git/objects ]; }

# undone SCRIPT runs it in a jail, and checks that undo brings back every byte.
undone() {
  local before
  before=$(sums)
  jailed -n box -- "$1"
  differs "$(sums)" "$before"
  paddock undo box
  same "$(sums)" "$before"
  git fsck --full
}

Borrowing.CopiesNeitherPacksNorTheirFiles() {
  paddock run -n one -- true
  paddock run -n two -- true
  same "$(held -links 2)" 1
  compare "$(own_room)" -lt 1000
  lacks "$(paddock checkpoints one)" inexact
}

Borrowing.UndoesTheRemovalOfEverything() {
  undone "$(script_of wipe)"
  paddock run -n again -- true
  same "$(held)" 1
}

spoil_packs() {
  local pack
  pack=$(echo .git/objects/pack/*.pack)
  chmod u+w .git/objects/pack/*
  ln "$pack" .git/second
  printf spoiled | dd of=.git/second bs=1 seek=5000 conv=notrunc status=none
  python3 -c 'import os, sys; os.truncate(sys.argv[1], 9)' "${pack%.pack}.idx"
  : >"$pack"
  rm data* large
}

Borrowing.UndoesAPackThatWasWrittenInPlace() {
  undone "$(script_of spoil_packs)"
}

Borrowing.UndoesAPackThatWasMadeUnreadable() {
  undone 'chmod 0 .git/objects/pack/* && rm -rf .git/objects data* large'
}

truncate_by_reading() {
  chmod u+w .git/objects/pack/*
  python3 - .git/objects/pack/*.pack <<'END'
import ctypes, os, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
for flags in os.O_RDONLY | os.O_TRUNC, os.O_RDONLY:
    path, how = sys.argv[1].encode(), struct.pack("3Q", flags, 0, 0)
    print(libc.open(path, flags) >= 0, libc.syscall(437, -100, path, how, len(how)) >= 0)
END
}

# That is the one way to empty a file which breaks no lease.
Borrowing.RefusesToTruncateAFileOpenedForReading() {
  same "$(jailed "$(script_of truncate_by_reading)" | xargs)" 'False False True True'
  git fsck --full
}

Borrowing.UndoesGitsOwnRepackingInside() {
  undone 'git rm -q large && git commit -q --amend -m other && git reflog expire --expire=now --all &&
    git gc -q --prune=now && git repack -qad && git fsck --full'
}

Borrowing.OutlastsRepackingOutside() {
  local before
  before=$(sha256sum data* large)
  jailed -n box -- 'rm data* large'
  git commit -qa --amend -m other
  git reflog expire --expire=now --all
  git gc -q --prune=now
  same "$(held -links 1)" 1
  paddock fork box copy --at start
  same "$(paddock resume copy -- sh -c 'git fsck --full && sha256sum data* large' 2>/dev/null)" "$before"
}

spoil_when_told() {
  await_file go
  spoil_packs
  touch spoiled
}

# What a fork has at the start is what the checkpoint holds.
starts_whole() {
  paddock fork box copy --at start
  same "$(paddock resume copy -- bash -c "$(script_of sums)" 2>/dev/null)" "$1"
}

Borrowing.KeepsAPackWhileNoDaemonRuns() {
  local before
  before=$(sums)
  paddock run -d -n box -- bash -c "$(script_of spoil_when_told spoil_packs await_file)"
  kill_daemon
  touch go
  eventually test -e spoiled
  starts_whole "$before"
}

Borrowing.KeepsAPackFromASandboxWithoutCheckpoints() {
  local before
  before=$(sums)
  paddock run -n box -- true
  kill_daemon -TERM
  becomes 0 keepers
  jailed --rm -- "$(script_of spoil_packs)"
  starts_whole "$before"
}

Borrowing.LeavesOneKeeperAfterARestart() {
  paddock run -d -n box -- sleep infinity
  kill_daemon
  same "$(keepers)" 1
  local first
  first=$(pgrep -x paddock-keeper)
  paddock ls
  eventually is_gone "$first"
  same "$(keepers)" 1
}

Borrowing.SaysSoOfAPackThatNobodyKeptAndTrustsItNoMore() {
  local before
  paddock run -n old -- true
  kill_daemon -TERM
  becomes 0 keepers
  chmod u+w .git/objects/pack/*.pack
  dd if=/dev/zero of="$(echo .git/objects/pack/*.pack)" bs=1M count=4 conv=notrunc status=none
  before=$(sums)
  paddock run -n box -- true
  starts_whole "$before"
  fails paddock fork old broken --at start
  holds "$err" 'changed in place'
}

Borrowing.CopiesWhatOnlySeemsToBeInAPack() {
  # Git checks this file out with other bytes than it keeps.
  echo 'text.txt eol=crlf' >.gitattributes
  seq 5000 | sed 's/$/\r/' >text.txt
  git add . 2>/dev/null
  git commit -qm second
  git gc -q
  # The index now leads the ids of two files to each other's bytes.
  chmod u+w .git/objects/pack/*.idx
  python3 - .git/objects/pack/*.idx "$(git rev-parse :data10)" "$(git rev-parse :data11)" <<'END'
import sys
index = bytearray(open(sys.argv[1], "rb").read())
count = int.from_bytes(index[1028:1032], "big")
a, b = (1032 + 24 * count + (index.index(bytes.fromhex(id)) - 1032) // 5 for id in sys.argv[2:])
index[a:a + 4], index[b:b + 4] = index[b:b + 4], index[a:a + 4]
open(sys.argv[1], "wb").write(index)
END
  local before
  before=$(sums)
  jailed -n box -- "$(script_of wipe)"
  compare "$(own_room)" -lt 6500
  starts_whole "$before"
}

Borrowing.ExportsWhatItBorrowed() {
  local before
  before=$(sums)
  paddock run -n box -- true
  paddock export box ~/box.paddock
  paddock rm box
  becomes 0 held
  same "$(stat -c %h .git/objects/pack/*.pack)" 1
  wipe
  paddock import ~/box.paddock
  starts_whole "$before"
}

Borrowing.CountsNoPackAgainstTheLimit() {
  git rm -q data* large
  git commit -qm less
  echo 'checkpoints.max_size = "1MiB"' >~/p.toml
  local before
  before=$(sums)
  jailed -n box -p ~/p.toml -- "$(script_of wipe)"
  paddock undo box
  same "$(sums)" "$before"
}

Borrowing.CopiesAPackThatIsOpenForWriting() {
  local before
  chmod u+w .git/objects/pack/*.pack
  exec 7>>"$(echo .git/objects/pack/*.pack)"
  before=$(sums)
  paddock run -n box -- true
  same "$(held)" 0
  echo more >&7
  starts_whole "$before"
}

Borrowing.HoldsNoHiddenPack() {
  echo 'files.hide = [".git/objects"]' >~/p.toml
  paddock run -n box -p ~/p.toml -- true
  same "$(held)" 0
}

Borrowing.BorrowsForALinkedWorktree() {
  git worktree add -q ~/linked
  cd ~/linked
  undone 'rm data* large'
  compare "$(du -sk ~/project "$PADDOCK_HOME/content" | awk 'NR == 2 { print $1 }')" -lt 1000
}

# shellcheck shell=bash
# Moving a sandbox to another daemon, through an archive or through S3.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/say.sh
source "$SOURCE/tests/e2e/say.sh"
# shellcheck source=tests/e2e/storage.sh
source "$SOURCE/tests/e2e/storage.sh"

# Runs a command against a second daemon.
there() { PADDOCK_HOME=$HOME/second "$@"; }

# Prints the second daemon's sandboxes, and the files that it keeps for sandboxes and imports.
left_there() {
  there paddock ls --json
  ls -A ~/second/sandboxes
  [ ! -e ~/second/transfers ] || ls -A ~/second/transfers
}

# Goes on with the second daemon, in an empty folder, and without the project.
move_house() {
  mkdir ~/other
  cd ~/other || exit
  rm -rf ~/project
  export PADDOCK_HOME=~/second
}

# refused REASON COMMAND...
refused() {
  exits 125 "${@:2}"
  holds "$err" "$1"
}

# spoiled FLAW prints ~/box.paddock with that flaw.
spoiled() { python3 -B "$SOURCE/tests/e2e/spoil_archive.py" "$1" <~/box.paddock; }

work_in_a_subfolder() {
  pwd >>../log
  [ ! -e ~/notes ] || exit 0
  echo kept >~/notes
  echo lost >~/other
  bash ../say one
  ln -s log ../link
  chmod 700 ../say
  bash ../say two
}

# ~/box.paddock holds a sandbox with two turns.
set_up_Transfer() {
  arrange start_upstream
  write_say
  echo hush-hush >private
  cat >~/p.toml <<'END'
extends = ["claude"]
network.allow = ["allowed.example"]
files.hide = ["private"]
checkpoints.state = ["~/notes"]
END
  mkdir sub
  env -C sub paddock run -n box -p ~/p.toml -- bash -c "$(script_of work_in_a_subfolder)"
  paddock export box ~/box.paddock
}

look_around_and_go_on() {
  echo "files:" *
  echo "link: $(readlink link)"
  echo "mode: $(stat -c %a say)"
  echo "home: $(find ~ -maxdepth 1 \( -name notes -o -name other \) -exec cat {} +)"
  echo "last ran in: $(tail -1 log)"
  bash say three
}

# tags: root
Transfer.ASandboxCarriesOnUnderAnotherDaemon() {
  same "$(stat -c %a ~/box.paddock)" 600
  paddock history --json box >~/history
  paddock log --json box >~/log
  paddock rm box
  move_house

  same "$(paddock import ~/box.paddock -p claude)" box
  exits 0 diff ~/history <(paddock history --json box)
  exits 0 diff ~/log <(paddock log --json box | sed -n "1,$(wc -l <~/log)p")
  holds "$(paddock history --search two)" two

  same "$(paddock resume box)" ''
  same_lines "$(paddock resume box -- bash -c "$(script_of look_around_and_go_on)")" <<'END'
files: link log say sub
link: log
mode: 700
home: kept
last ran in: /workspace/sub
END
  same "$(context)" 'one two three'
  starts "$(paddock audit verify)" 'intact: 1 timeline,'
  same "$(ls)" ''
}

Transfer.ItRunsUnderTheNewPolicyAndItsSpendingCounts() {
  export PADDOCK_HOME=~/second
  cat >~/q.toml <<'END'
extends = ["claude"]
llm.max_turns = 3
END
  same "$(spoiled unspent | paddock import - -n new -p ~/q.toml)" new
  same "$(paddock resume new -- curl -s -o /dev/null -w '%{http_code}' https://allowed.example)" 403

  paddock resume new -- sh -c 'bash say three && bash say four'
  same "$(context)" 'one two three'
  same "$(turns_spent new)" 3
  same "$(turns_charged)" 1
}

# Prints all that the archive holds, unpacked, as Python writes it.
unpacked() {
  PYTHONPATH=$SOURCE/tests/e2e python3 -B -c 'import spoil_archive, sys
print(spoil_archive.read(sys.stdin.buffer.read()))' <~/box.paddock
}

# Prints the seed of the sandbox's placeholders, in the same notation.
seed() {
  in_database 'SELECT hex(seed) FROM sandboxes' |
    python3 -c 'print(repr(bytes.fromhex(input()))[2:-1])'
}

Transfer.AnArchiveHoldsNoSecretAndNoHiddenFile() {
  everything=$(unpacked)
  # The command has this word too, but not with a line's end that makes it the whole of a file.
  holds "$everything" "kept\\n'"
  lacks "$everything" "$KEY" hush-hush "$(seed)" network.allow
}

Transfer.ItMovesAgainAndComesBackBesideItself() {
  refused 'give another name with -n' paddock import ~/box.paddock
  same "$(there paddock import ~/box.paddock)" box
  there paddock forget box

  same "$(there paddock export box - | paddock import - -n back)" back
  same "$(paddock log --json back | grep -c sandbox.imported)" 2
  starts "$(paddock audit verify)" 'intact: 2 timelines,'
  same "$(turns_spent back)" 2
  paddock rm box
  same "$(paddock resume back -- ls | xargs)" 'link log say sub'
}

# with_a_flipped_bit OFFSET prints ~/box.paddock.
with_a_flipped_bit() {
  python3 -c "import sys
data = bytearray(sys.stdin.buffer.read())
data[$1] ^= 1
sys.stdout.buffer.write(data)" <~/box.paddock
}

Transfer.ADamagedArchiveIsRefusedWhole() {
  size=$(stat -c %s ~/box.paddock)
  mkdir ~/bad
  for at in 0 16 30 $((size / 5)) $((size / 2)) $((size - 38)) $((size - 37)) $((size - 1)); do
    head -c "$at" ~/box.paddock >~/"bad/cut-at-$at"
    with_a_flipped_bit "$at" >~/"bad/flipped-at-$at"
  done
  cat ~/box.paddock ~/box.paddock >~/bad/doubled

  for archive in ~/bad/*; do
    echo "importing $archive"
    refused 'cannot import the archive' there paddock import "$archive"
  done
  same "$(left_there)" ''
  same "$(there paddock import ~/box.paddock)" box
}

# forgery_is_refused FLAW REASON
forgery_is_refused() {
  spoiled "$1" >~/bad
  refused "$2" there paddock import ~/bad -p ~/q.toml
}

Transfer.AForgedArchiveIsRefusedWhole() {
  echo 'checkpoints.max_size = "1M"' >~/q.toml
  # The store has every object already, which must not help an archive that lacks one.
  there paddock import ~/box.paddock -n first
  before=$(left_there)

  forgery_is_refused name 'no sound name'
  forgery_is_refused folder 'outside the project'
  forgery_is_refused refund negative
  forgery_is_refused reservation 'a charge is of an unknown kind'
  forgery_is_refused reference 'does not carry'
  forgery_is_refused cycle 'does not carry'
  forgery_is_refused twin 'the same id'
  forgery_is_refused message 'does not match its hash'
  forgery_is_refused dialect 'unknown dialect'
  forgery_is_refused order 'out of order'
  forgery_is_refused turn 'does not verify'
  forgery_is_refused payload 'payload was changed'
  forgery_is_refused event 'timeline is broken'
  forgery_is_refused object 'an object that it does not carry'
  forgery_is_refused bomb checkpoints.max_size
  same "$(left_there)" "$before"

  spoiled none >~/rewritten
  same "$(there paddock import ~/rewritten -p ~/q.toml)" box
  starts "$(there paddock audit verify)" 'intact: 2 timelines,'
}

Transfer.TheFilesMustFitTheNewProfile() {
  # The two profiles allow 72 and 80 MiB, since tracked files may exceed max_size.
  truncate -s 38M a b
  paddock export box ~/box.paddock
  echo 'checkpoints.max_size = "1M"' >~/small.toml
  echo 'checkpoints.max_size = "2M"' >~/large.toml
  refused 'its files come to more than' there paddock import ~/box.paddock -p ~/small.toml
  there paddock import ~/box.paddock -p ~/large.toml
}

set_up_TransferByS3() {
  needs_conda
  arrange start_providers
  arrange start_storage
  use_storage
  there use_storage
  write_say
  cat >~/p.toml <<'END'
extends = ["claude"]
storage.sync = true
END
}

# sync_state FIELD
sync_state() { api /v1/sandboxes/box/sync | query "rows[0].get('$1')"; }
wait_for_the_sync() { becomes True sync_state current; }
has_a_checkpoint_for_syncing() { paddock checkpoints --json box | grep '"sync"' >/dev/null; }

# tags: full
TransferByS3.AnAgentKilledMidTaskFinishesOnASecondDaemonFromS3Alone() {
  claude=(claude --dangerously-skip-permissions)
  exits 0 with_agents paddock run -d -n box -p ~/p.toml -- \
    "${claude[@]}" -p 'RUN: echo first half > work; sleep 100'
  same "$out" box
  # The tool call is under way, and no further turn comes that would take a checkpoint.
  eventually test -s work
  eventually has_a_checkpoint_for_syncing
  wait_for_the_sync
  url=$(sync_state url)

  jail=$(pgrep -x paddock-init)
  kill_daemon
  kill -KILL "$jail"
  rm -rf "$PADDOCK_HOME"
  move_house

  same "$(paddock import "$url")" box
  exits 0 with_agents paddock resume box -- \
    "${claude[@]}" --continue -p 'RUN: echo second half >> work; xargs < work'
  same "$(grep -c 'first half second half' <<<"$out")" 1
  holds "$(upstream_saw "rows[-1]['body']")" 'sleep 100'
  starts "$(paddock audit verify)" 'intact: 1 timeline,'
}

# tags: full
TransferByS3.AnExportGoesThroughABucket() {
  head -c 20000000 /dev/urandom >big
  paddock run -n box -- true
  paddock export box s3://box/moved
  same "$(there paddock import s3://box/moved)" box
  there paddock resume box -- cat big | cmp - big
  refused s3://box/nothing there paddock import s3://box/nothing
}

# tags: full
TransferByS3.ASyncSendsOnlyWhatIsNewAndOutlastsAnOutageAndARestart() {
  head -c 3000000 /dev/urandom >big
  paddock run -n box -p ~/p.toml -- bash say one
  wait_for_the_sync

  mv "$PADDOCK_HOME/storage-keys" ~/keys
  exits 125 paddock resume box -- sh -c 'touch late && bash say two'
  gets_logged box sync.failed
  same "$(sync_state current)" False
  holds "$(sync_state error)" keys

  kill_daemon
  mv ~/keys "$PADDOCK_HOME/storage-keys"
  paddock ls
  wait_for_the_sync
  # Only one object is of a megabyte or more.
  same "$(s3 '/box?list-type=2' | grep -oE '<Size>[0-9]{7}' | wc -l)" 1

  same "$(there paddock import "$(sync_state url)" -p claude)" box
  same "$(there paddock resume box -- sh -c 'ls late && bash say three')" late
  same "$(context)" 'one two three'
}

# tags: full
TransferByS3.ForgettingLeavesOnlyThePiecesThatTheNewHeadNames() {
  paddock run -n box -p ~/p.toml -- bash say one
  wait_for_the_sync
  url=$(sync_state url)
  s3 "${url#s3:/}sync/$(printf '%064d' 0)" -X PUT -d unnamed

  paddock forget box
  named=$(s3 "${url#s3:/}sync/head" | tail -1 |
    query '*sorted({*rows[0]["rows"], *rows[0]["objects"]})')
  same "$(s3 '/box?list-type=2' | grep -oP 'sync/\K[0-9a-f]{64}' | xargs)" "$named"
  same "$(there paddock import "$url")" box
}

# tags: full
TransferByS3.ASandboxThatIsRemovedAtItsEndIsSyncedFirst() {
  paddock run --rm -n box -p ~/p.toml -- touch made
  rm made
  head=$(s3 '/box?list-type=2' | grep -oE 'paddock/[^<]*/sync/head')
  url=s3://box/${head%sync/head}
  same "$(there paddock import "$url")" box
  same "$(there paddock resume box -- ls made)" made

  piece=$(s3 "/box/$head" | grep -oE '"objects":."[0-9a-f]*' | cut -d'"' -f4)
  s3 "/box/${head%head}$piece" -X PUT -d spoiled
  refused 'is damaged' there paddock import "$url" -n new
}

# as_caller UID PADDOCK_ARGUMENT...
as_caller() {
  env -C "$SCRATCH/user$1" HOME=/nonexistent PADDOCK_SOCKET="$SCRATCH/run/paddock.sock" \
    setpriv --reuid "$1" --regid "$1" --clear-groups paddock "${@:2}"
}

start_service_with_storage() {
  cd "$SCRATCH" || exit
  install -d -o daemon -m 755 run
  install -d -o 5001 user5001
  install -d -o 5002 user5002
  touch plain.toml other.toml
  use_storage
  chown -R daemon: "$PADDOCK_HOME"
  cat - "$PADDOCK_HOME/daemon.toml" >service.toml <<END
[daemon]
launcher = "$SCRATCH/launcher.sock"
socket = "$SCRATCH/run/paddock.sock"
[profiles]
plain = "plain.toml"
other = "other.toml"
[callers.first]
user = "5001"
profiles = ["other"]
[callers.second]
user = "5002"
profiles = ["plain"]
max_sandboxes = 1
END
  paddock launcher --listen "$SCRATCH/launcher.sock" --user daemon &
  eventually test -S launcher.sock
  setpriv --reuid daemon --regid daemon --clear-groups \
    paddock daemon --config "$SCRATCH/service.toml" &
  eventually as_caller 5001 ls &>/dev/null
}

# tags: root-only full
Moving.AServiceKeepsACallerToItsGrantsAndItsPrefix() {
  needs_conda
  arrange start_storage
  start_service_with_storage
  touch user5001/mine
  as_caller 5001 run -n box -- true
  as_caller 5001 export box s3://box/paddock/first/a
  as_caller 5001 import s3://box/paddock/first/a -n again
  as_caller 5001 export box - >user5002/a

  outside='reaches only what is under'
  refused "$outside" as_caller 5002 import s3://box/paddock/first/a
  refused "$outside" as_caller 5001 export box s3://box/paddock/second/a
  refused "$outside" as_caller 5001 export box s3://box/paddock/firstborn/a
  refused "$outside" as_caller 5001 export box s3://other/paddock/first/a

  refused 'not granted' as_caller 5002 import a -p other
  same "$(as_caller 5002 import a)" box
  same "$(as_caller 5002 resume box -- ls)" mine
  refused max_sandboxes as_caller 5002 import a -n more
}

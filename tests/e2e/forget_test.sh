# shellcheck shell=bash
# `paddock forget` and `keep_history` leave no prompt or reply, wherever it was kept.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/providers/host.sh
source "$SOURCE/tests/e2e/providers/host.sh"
# shellcheck source=tests/e2e/storage.sh
source "$SOURCE/tests/e2e/storage.sh"

set_up_Forget() {
  arrange start_providers
  arrange start_storage_stand_in
  use_storage
  there use_storage
  echo 'storage.sync = true' >~/sync.toml
  echo 'checkpoints.state = ["~/notes"]' >~/notes.toml
}

# Runs a command against a second daemon.
there() { PADDOCK_HOME=$HOME/second "$@"; }

# sync_state FIELD
sync_state() { api /v1/sandboxes/box/sync | query "rows[0].get('$1')"; }
wait_for_the_sync() { becomes True sync_state current; }

# search_bucket TEXT... is search_state for every object, also one that nothing names.
search_bucket() {
  local copy key
  copy=$(mktemp -d -p "$SCRATCH")
  sqlite3 "$copy/bucket" 'CREATE TABLE pieces (data)'
  for key in $(s3 '/box?list-type=2&max-keys=1000' | grep -oP '<Key>\K[^<]*'); do
    s3 "/box/$key" -o "$copy/last"
    sqlite3 "$copy/bucket" "INSERT INTO pieces VALUES (readfile('$copy/last'))"
  done
  PADDOCK_HOME=$copy search_state "$@"
}

# In the files of the content store an object is compressed, also one that no row has any more. So
# this prints each one's hash, which stands beside it.
object_hashes() { sqlite3 "$PADDOCK_HOME"/content/*/objects.db 'SELECT hex(hash) FROM objects'; }
store_has_bytes() {
  cat "$PADDOCK_HOME"/content/*/objects.db* | basenc --base16 -w0 | grep -c "$1"
}

# takes_notes NAME WORD [OPTION...] runs a command that has the word, and keeps it as its state.
takes_notes() {
  paddock run -n "$1" -p ~/notes.toml "${@:3}" -- sh -c "echo $2 > ~/notes; touch ~/kept made"
}

# forgets_all_of KEY_VARIABLE TRANSCRIPT COMMAND... The reply has the prompt's word backwards.
forgets_all_of() {
  exits 0 with_key "$1" paddock run -n box -p ~/sync.toml -- "${@:3}" \
    'RUN: touch made; echo quagga | rev'
  holds "$out" aggauq
  wait_for_the_sync
  holds "$(search_state quagga)" paddock.db:blobs objects.db:objects "$2"
  exits 0 search_bucket quagga
  exits 0 search_bucket aggauq

  paddock forget box
  finds_none search_state quagga aggauq
  finds_none search_bucket quagga aggauq
  starts "$(paddock audit verify)" intact:
  same "$(paddock usage --json | query "sum(r['turns'] for r in rows)")" 2

  # The copy is whole, and its importer still knows which agent it is for.
  same "$(there with_key "$1" paddock import "$(sync_state url)")" box
  there finds_none search_state quagga aggauq
  exits 125 there with_key "$1" paddock resume box
  holds "$err" 'was deleted with its history' "paddock resume box -- $3"
  exits 0 there with_key "$1" paddock resume box -- "${@:3}" 'RUN: ls -d /workspace/made'
  holds "$out" 'The tool said' /workspace/made
  starts "$(there paddock audit verify)" intact:

  paddock undo box
  absent made
  exits 0 with_key "$1" paddock resume box -- "${@:3}" 'RUN: expr 9000 + 87'
  holds "$out" 9087
}

# tags: root
Forget.NothingIsLeftOfClaudeCodesConversation() {
  forgets_all_of ANTHROPIC_API_KEY .claude/projects claude --dangerously-skip-permissions -p
}

Forget.NothingIsLeftOfCodexsConversation() {
  forgets_all_of OPENAI_API_KEY .codex/sessions codex exec
}

# leaves_nothing KEY_VARIABLE COMMAND... Qwen Code at times loses a quick command's output, so a
# file shows that each ran.
leaves_nothing() {
  exits 0 with_key "$1" paddock run -n box -- "${@:2}" 'RUN: touch before; echo quagga | rev'
  holds "$(search_state quagga)" /home/.
  paddock forget box
  finds_none search_state quagga aggauq
  exits 0 with_key "$1" paddock resume box -- "${@:2}" 'RUN: touch after'
  rm before after
  paddock rm box
}

# tags: full
Forget.NothingIsLeftOfTheOtherAgentsConversations() {
  needs_conda
  leaves_nothing GEMINI_API_KEY gemini --yolo -p
  leaves_nothing ANTHROPIC_API_KEY opencode run
  leaves_nothing DASHSCOPE_API_KEY qwen --yolo -p
  leaves_nothing ANTHROPIC_API_KEY pi -p
}

Forget.NothingIsLeftOfWhatWasTypedInATerminal() {
  cat >~/both.toml <<END
extends = ["claude", "codex"]
files.read = ["$AGENTS"]
END
  PATH=$AGENTS/.bin:$PATH term_start
  keys "export ANTHROPIC_API_KEY=\$KEY CODEX_API_KEY=\$KEY" Enter
  keys "paddock run -n box -p ~/both.toml -- claude; clear; echo 'is' over" Enter
  shows 'shift.tab to cycle'
  keys 'say quagga'
  shows 'say quagga'
  keys Enter
  shows '\| say quagga'
  keys /exit
  shows '/exit'
  keys Enter
  shows 'is over'
  keys "paddock resume box -- codex 'Say okapi'" Enter
  shows 'Heard: '
  paddock stop box
  holds "$(search_state quagga)" .claude/history.jsonl
  holds "$(search_state okapi)" .sqlite

  paddock forget box
  finds_none search_state quagga okapi
  exits 0 paddock resume box -- grep -c firstStartTime ~/.claude.json
}

Forget.OnlyACommandWithArgumentsMustBeNamedAgain() {
  paddock run -n bare -- true
  paddock run -d -n box -- sleep 600.4217
  paddock exec box -- test quagga
  exits 125 paddock forget box
  holds "$err" 'box is running'
  holds "$(paddock ls --json)" 600.4217
  paddock stop box
  exits 0 search_state quagga

  paddock forget box bare
  finds_none search_state quagga 600.4217
  paddock resume bare
  paddock fork box twin
  for name in box twin; do
    exits 125 paddock resume "$name"
    holds "$err" "the last command of $name was deleted" "paddock resume $name -- sleep"
    same "$(paddock resume "$name" -- echo anew)" anew
    same "$(paddock resume "$name")" anew
  done
  starts "$(paddock audit verify)" 'intact: 3 timelines'
}

Forget.AForkKeepsItsOwnUntilItIsForgottenToo() {
  takes_notes box quagga
  paddock fork box twin
  notes=$(echo quagga | sha256sum | cut -c1-64 | tr a-f A-F)
  holds "$(object_hashes)" "$notes"

  paddock forget box
  same "$(paddock resume box -- ls ~ | grep -v project)" kept
  paddock export twin ~/twin.paddock
  there paddock import ~/twin.paddock -p ~/notes.toml
  same "$(there paddock resume twin -- sh -c 'cat ~/notes')" quagga
  exits 0 store_has_bytes "$notes"

  paddock forget twin
  finds_none search_state quagga
  exits 1 store_has_bytes "$notes"
  paddock export twin ~/twin.paddock
  there paddock import ~/twin.paddock -n later
  same "$(there paddock resume later -- ls)" made
  starts "$(there paddock audit verify)" intact:
}

rearrange_the_home() {
  mkdir -p ~/.claude/todos ~/.scout
  ln -s "$1" ~/.codex
  ln -s "$1/sessions" ~/.claude/projects
  echo quagga | tee ~/.claude/todos/one ~/.scout/1.log >/dev/null
  touch ~/.claude/settings.json ~/.scout/config
  chmod 0 ~/.claude/todos ~/.claude
}

# tags: root
Forget.NoLinkIsFollowedAndNoModeIsInTheWay() {
  mkdir -p ~/outside/sessions
  touch ~/outside/sessions/precious
  echo 'agent.transcripts = ["~/.scout/*.log"]' >~/scout.toml
  paddock run -n box -p ~/scout.toml -- bash -c "$(script_of rearrange_the_home)" - ~/outside

  paddock forget box
  finds_none search_state quagga
  same "$(ls ~/outside/sessions)" precious
  same "$(paddock resume box -- sh -c 'cd; echo .claude/* .scout/*')" \
    '.claude/settings.json .scout/config'
}

Forget.ABucketThatCannotBeReachedIsAnErrorAndASecondTryFinishes() {
  takes_notes box quagga -p ~/sync.toml
  wait_for_the_sync
  url=$(sync_state url)
  # As a sync leaves it that is cut off before its head.
  s3 "${url#s3:/}sync/$(printf '%064d' 0)" -X PUT -d okapi
  s3 "${url#s3:/}files/report" -X PUT -d zebra

  mv "$PADDOCK_HOME/storage-keys" ~/keys
  exits 125 paddock forget box
  holds "$err" 'not yet in its synced copy' 'paddock forget box'
  finds_none search_state quagga
  exits 0 search_bucket quagga

  kill_daemon
  mv ~/keys "$PADDOCK_HOME/storage-keys"
  paddock forget box
  finds_none search_bucket quagga okapi
  exits 0 search_bucket zebra

  # Later syncs build on the new copy.
  paddock resume box -- touch later
  wait_for_the_sync
  there paddock import "$url"
  same "$(there paddock resume box -- ls | xargs)" 'later made'
}

restart_keeping() {
  sed -i -e "1i daemon.keep_history = '$1'" -e /keep_history/d "$PADDOCK_HOME/daemon.toml"
  kill_daemon -TERM
  paddock ls
}

is_nowhere() { ! search_state "$1"; }

Forget.KeepHistoryDeletesTheSame() {
  takes_notes box quagga -p ~/sync.toml
  restart_keeping 1h
  wait_for_the_sync
  holds "$(search_state quagga)" /home/notes objects.db:objects paddock.db
  exits 0 search_bucket quagga

  restart_keeping 1ms
  wait_for_the_sync
  eventually is_nowhere quagga
  finds_none search_state quagga
  finds_none search_bucket quagga
  restart_keeping 1ms
  same "$(paddock log box | grep -c history.forgotten)" 1
  starts "$(paddock audit verify)" intact:
}

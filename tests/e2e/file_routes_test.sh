# shellcheck shell=bash
# The API's routes for files, in a sandbox that runs and in one that is stopped.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"

BOX=/v1/sandboxes/box/files

names_in() { api "$BOX/entries?$1" | query '*(e["path"].split("/project/")[1] for e in rows[0]["entries"])'; }
moves() { answers "$1" api $BOX/move -d "{\"from\": \"$2\", \"to\": \"$3\"}"; }
refusal() { cat "$SCRATCH/reply"; }

works_on_files() {
  answers 201 api $BOX/folders -d '{"path": "a/b"}'
  answers 409 api $BOX/folders -d '{"path": "a/b"}'
  answers 200 api "$BOX?path=a/b/c&mode=640" -X PUT -d text
  answers 400 api $BOX/folders -d '{"path": "a/b/c"}'
  ln -s b a/link
  same "$(names_in path=a)" 'a/b a/link'
  same "$(names_in 'path=a&depth=2')" 'a/b a/b/c a/link'
  answers 400 api "$BOX/entries?path=a/b/c"
  answers 404 api "$BOX/entries?path=absent"
  same "$(api "$BOX/info?path=a/b/c" | query '*(rows[0][k] for k in ("type", "size", "mode", "own"))')" \
    'file 4 640 True'
  same "$(api "$BOX/info?path=a/link" | query 'rows[0]["type"], rows[0]["target"]')" 'link b'
  answers 404 api "$BOX/info?path=a/b/c/d"

  moves 200 a/b/c a/new/d
  same "$(api "$BOX?path=a/new/d")" text
  moves 404 a/b/c a/e
  moves 400 a a/b/inner
  moves 200 a/new "$HOME/moved"
  same "$(api "$BOX?path=$HOME/moved/d")" text
  absent a/new
  absent ~/moved

  touch a/b/kept
  answers 204 api "$BOX?path=a/link/&recursive=1" -X DELETE
  answers 409 api "$BOX?path=a" -X DELETE
  answers 409 api "$BOX?path=.&recursive=1" -X DELETE
  present a/b/kept
  answers 204 api "$BOX?path=a&recursive=1" -X DELETE
  answers 404 api "$BOX?path=a" -X DELETE
  holds "$(api /v1/sandboxes/box/events)" '"form":"move"' '"to":"a/new/d"' '"form":"removal"' \
    '"form":"listing"' '"form":"info"' '"form":"folder"' file.failed
}

# tags: root
Files.AreListedMovedAndDeleted() {
  start_sandbox box
  works_on_files
}

# tags: root
Files.AreReachedInAStoppedSandbox() {
  start_sandbox box
  paddock freeze box
  paddock stop box
  works_on_files
  eventually has_state box stopped
  same "$(paddock log box | grep -c jail.started)" 1

  answers 409 api "$BOX?path=/tmp/lost" -X PUT -d text
  holds "$(refusal)" 'keeps nothing in /tmp'
  answers 409 api "$BOX/changes?path=."
  readers=()
  for n in 1 2 3 4 5 6; do
    api "$BOX?path=$HOME/moved/d" -f -o ~/"read-$n" &
    readers+=($!)
  done
  for reader in "${readers[@]}"; do wait "$reader"; done
  same "$(cat ~/read-*)" texttexttexttexttexttext

  answers 200 api /v1/sandboxes/box/start -d '{}'
  same "$(paddock exec box -- cat ~/moved/d)" text
}

keeps_to_what_the_agent_has() {
  lacks "$(api "$BOX?path=.env" -f)" "$KEY"
  holds "$(api "$BOX?path=.env" -f)" PORT=
  moves 409 .env plain
  answers 404 api "$BOX?path=out"
  answers 404 api "$BOX/info?path=$HOME/private"
  answers 409 api "$BOX?path=.git/hooks/pre-commit" -X PUT -d evil
  absent .git/hooks/pre-commit
  answers 409 api "$BOX?path=/proc/self/maps"
  answers 200 api "$BOX?path=/proc/meminfo"

  api "$BOX?path=.env" | sed "s/PORT=.*/PORT=$1/" >~/edited
  answers 200 api "$BOX?path=.env" -T ~/edited
  eventually grep -q "PORT=$1" .env
  holds "$(cat .env)" "$KEY"
}

# tags: root
Files.KeepTheAgentsMasksAndRights() {
  commit_something
  printf 'ANTHROPIC_API_KEY=%s\nPORT=1\n' "$KEY" >.env
  echo private >~/private
  ln -s ~/private out
  start_sandbox box
  keeps_to_what_the_agent_has 2
  paddock stop box
  keeps_to_what_the_agent_has 3
  # Only the running jail had the folders of the caller's PATH, and so this program.
  answers 404 api "$BOX?path=/proc/self/exe"
}

Files.NamesThatAreNotUtf8ComeWithTheirBytes() {
  mkdir odd
  echo text >$'odd/a\xff'
  start_sandbox box
  encoded=$(api "$BOX/entries?path=odd" | query 'rows[0]["entries"][0]["encoded_path"]')
  same "$(api "$BOX?path=$encoded")" text
  lacks "$(api "$BOX/info?path=odd")" encoded_path
}

Files.ChangesAreFollowed() {
  mkdir -p top/old
  start_daemon_on_tcp
  start_sandbox box
  follow ~/seen runner "$BOX/changes?path=top&recursive=1"
  eventually grep -qs ready ~/seen
  paddock exec box -- sh -c 'mkdir -p top/new/deep; touch top/new/deep/a top/old/b'
  api "$BOX?path=top/sent" -X PUT -d text
  eventually grep -q '"write","path":"sent"' ~/seen
  holds "$(cat ~/seen)" '"create","path":"new/deep/a"' '"create","path":"old/b"'
  lacks "$(cat ~/seen)" paddock-upload
  rm -r top
  eventually grep -q 'the folder has gone' ~/seen
}

Files.ATokenPassesTheToolRules() {
  cat >~/rules.toml <<'END'
[[tools]]
name = "write_file"
action = "deny"
END
  echo text >file
  start_daemon_on_tcp
  start_sandbox box -p ~/rules.toml
  for state in running stopped; do
    eventually has_state box $state
    answers 403 tcp runner "$BOX?path=file" -X PUT -d changed
    answers 403 tcp runner "$BOX?path=file" -X DELETE
    answers 403 tcp runner "$BOX/archive?path=." -X PUT -d ''
    answers 403 tcp runner $BOX/folders -d '{"path": "new"}'
    answers 403 tcp runner $BOX/move -d '{"from": "file", "to": "new"}'
    same "$(tcp runner "$BOX?path=file")" text
    answers 200 tcp runner "$BOX/entries?path=."
    answers 200 api "$BOX?path=$state" -X PUT -d own
    paddock stop box
  done
}

Files.AreReachedInACopyThatNeverRan() {
  paddock ls >/dev/null
  answers 201 api /v1/sandboxes -d "{\"name\": \"box\", \"project\": \"$PWD\", \"copy\": true}"
  answers 200 api "$BOX?path=input" -X PUT -d text
  absent input
  answers 200 api /v1/sandboxes/box/start -d '{"command": ["sleep", "300"]}'
  same "$(paddock exec box -- cat input)" text
}

# tags: full
Files.AStalledUploadDoesNotKeepASandboxFromBeingRemoved() {
  start_sandbox box
  paddock stop box
  mkfifo ~/slow
  api "$BOX?path=file" -T - <~/slow &
  exec 3>~/slow
  head -c 200000 /dev/zero >&3
  eventually compgen -G '.paddock-upload-*'
  paddock rm box
  absent file
}

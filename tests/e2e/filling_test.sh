# shellcheck shell=bash
# A copy is whole or absent, whoever is killed while it is filled.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Filling() {
  echo 'files.mode = "copy"' >~/copy.toml
  echo last >z
}

has_begun() { compgen -G "$PADDOCK_HOME/sandboxes/*/workspace/a" >/dev/null; }

# Leaves the CLI $cli stopped, with the file `a` half sent and `z` not yet read.
begin_copying() {
  truncate -s 60M a
  paddock ls >/dev/null
  paddock run -n box -p ~/copy.toml -- ls >~/said 2>&1 &
  cli=$!
  until has_begun; do kill -0 "$cli"; done
  kill -STOP "$cli"
}

nothing_is_left() {
  becomes '' paddock ls --json
  same "$(ls -A "$PADDOCK_HOME/sandboxes")" ''
}

Filling.NothingIsLeftOfAKilledClient() {
  begin_copying
  exits 125 paddock fork box half
  holds "$err" 'not yet copied'
  kill -KILL "$cli"
  nothing_is_left
}

Filling.NothingIsLeftOfAKilledDaemon() {
  begin_copying
  kill_daemon
  nothing_is_left
  kill -CONT "$cli"
  exits 125 wait "$cli"
}

Filling.AFileMayVanishButNotBeUnreadable() {
  begin_copying
  rm z
  kill -CONT "$cli"
  wait "$cli"
  holds "$(cat ~/said)" 'while the project was copied: z'
  paddock rm box

  if is_root; then return; fi
  rm a
  install -m 0 /dev/null closed
  exits 125 paddock run -p ~/copy.toml -- true
  holds "$err" closed 'Permission denied'
  nothing_is_left
}

Filling.ACopyThatWasNeverBegunDoesNotRunOrBlockItsName() {
  paddock ls
  api /v1/sandboxes -f -d "{\"name\": \"box\", \"project\": \"$PWD\", \"copy\": true, \"awaits_setup\": true}"
  exits 125 paddock resume box -- true
  holds "$err" 'not yet copied'
  exits 0 paddock run -n box -p ~/copy.toml -- cat z
  same "$out" last
  exits 125 paddock run -n box -p ~/copy.toml -- true
}

# shellcheck shell=bash
# A socket or a pipe that the host serves in the project does not lead out of the jail.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

set_up_Doors() { cp "$SOURCE/tests/e2e/doors/talk.py" .; }

serve() {
  python3 talk.py serve "$1" &
  eventually python3 talk.py call "$1"
}

is_shut() { ! paddock exec box -- python3 talk.py call "$1"; }

# tags: root
Doors.TheHostsSocketsAndPipesAreCoveredUnlessTheProfileNamesThem() {
  mkdir run
  serve run/db.sock
  serve named.sock
  mkfifo run/commands
  echo 'files.write = ["named.sock"]' >~/p.toml
  exits 0 paddock run -d -n box -p ~/p.toml -- sleep 300
  holds "$err" 'covered run/db.sock, run/commands, since'
  is_shut run/db.sock
  fails paddock exec box -- test -p run/commands
  same "$(paddock exec box -- python3 talk.py call named.sock)" hello
  same "$(paddock exec box -- git status --short)" "$(git status --short)"
  same "$(python3 talk.py call run/db.sock)" hello
}

# tags: root
Doors.OneThatAppearsDuringARunIsCoveredUnlessItIsTheAgents() {
  # Nobody serves this one, so the agent may put its own there.
  python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("own.sock")'
  paddock run -d -n box -- sh -c 'rm own.sock; mkfifo own.pipe; exec python3 talk.py serve own.sock'
  eventually test -p own.pipe
  eventually paddock exec box -- python3 talk.py call own.sock

  serve late.sock
  gets_logged box 'covered late.sock, since'
  is_shut late.sock
  kill_daemon
  serve unwatched.sock
  eventually is_shut unwatched.sock
  same "$(paddock exec box -- python3 talk.py call own.sock)" hello
  paddock exec box -- test -p own.pipe
}

# shellcheck shell=bash
# How the daemon starts, leaves and recovers, whom it serves, and the life of a sandbox.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

Daemon.StartsOnceWhenTenRunsRace() {
  clients=()
  for number in $(seq 10); do
    paddock run -- echo "$number" >"out.$number" &
    clients[number]=$!
  done
  for number in $(seq 10); do
    wait "${clients[number]}"
    same "$(cat "out.$number")" "$number"
  done
  same "$(pgrep -c paddock-daemon)" 1
  same "$(grep -c listening "$PADDOCK_HOME/daemon.log")" 1
}

Daemon.LeavesWhenIdleButNotWhileAJailLives() {
  mkdir "$PADDOCK_HOME"
  echo 'daemon.idle_exit = "50ms"' >"$PADDOCK_HOME/daemon.toml"
  paddock run -d -n box -- sleep 60
  daemon=$(daemon_status pid)
  sleep 0.6
  present "/proc/$daemon"

  paddock stop box
  eventually is_gone "$daemon"
  becomes 1 code_of pgrep paddock-launch

  # Clients that meet a daemon on its way out are served all the same.
  for pause in $(seq 0.04 0.01 0.24); do
    paddock run --rm -- true
    sleep "$pause"
  done
}

Daemon.WaitsForTheClientThatStartedIt() {
  mkdir "$PADDOCK_HOME"
  echo 'daemon.idle_exit = "50ms"' >"$PADDOCK_HOME/daemon.toml"
  # As the CLI starts it, but with a slow first connection.
  paddock daemon --ready-fd 3 3>&1 >/dev/null | cat
  sleep 0.6
  daemon=$(daemon_status pid)
  eventually is_gone "$daemon"
}

Daemon.RunsInTheForegroundOnlyOnce() {
  paddock daemon 2>log &
  eventually grep -qs listening log
  exits 125 paddock daemon
  holds "$err" 'already running'

  paddock run -- true
  present "$PADDOCK_HOME/paddock.sock"
  kill_daemon -TERM
  absent "$PADDOCK_HOME/paddock.sock"
}

Daemon.WorksFromALongPathWithSpaces() {
  PADDOCK_HOME="$SCRATCH/é $(printf %0120d 0)"
  mkdir ~/'my projé'
  cd ~/'my projé'
  paddock run -- touch made
  present made "$PADDOCK_HOME/paddock.db"
  starts "$(paddock ls --json | query 'rows[0]["name"]')" my-proj-
}

Daemon.SaysWhyItCannotStart() {
  kill_daemon -TERM
  in_database 'PRAGMA user_version = 99'
  cp "$PADDOCK_HOME/paddock.db" before
  exits 125 paddock ls
  holds "$err" 'version 99' 'upgrade Paddock'
  cmp before "$PADDOCK_HOME/paddock.db"
}

# tags: root
Daemon.TakesNoCommandFromAJail() {
  ask=(curl -sS http://p/v1/status --unix-socket)
  paddock ls
  ln "$PADDOCK_HOME/paddock.sock" planted.sock
  exits 7 paddock run -- "${ask[@]}" "$PADDOCK_HOME/paddock.sock"
  holds "$(paddock run -- curl -sS http://paddock.internal/v1/sandboxes)" 'GET /conversations'

  # Even a jail that is handed the socket is turned away.
  echo 'files.write = ["planted.sock"]' >~/handed.toml
  reply=$(paddock run -p ~/handed.toml -- "${ask[@]}" planted.sock)
  if is_root; then
    holds "$reply" 'serves another user'
  else
    holds "$reply" 'no commands from a jail'
  fi
  holds "$("${ask[@]}" planted.sock)" '"version"'
}

# is_refused MESSAGE COMMAND...
is_refused() {
  exits 125 "${@:2}"
  holds "$err" "$1"
}

leave_a_note_when_stopped() {
  trap 'echo bye >term; exit 3' TERM
  touch up
  sleep 60 &
  wait
}

make_the_home_hard_to_remove() {
  mkdir -p ~/a/b
  ln -s "$PWD" ~/a/project
  chmod 0 ~/a/b ~/a
}

# tags: root
Daemon.ListsStopsResumesAndRemoves() {
  same "$(paddock run -n first -- sh -c 'echo x >> ~/count; wc -l < ~/count')" 1
  same "$(paddock resume first)" 2
  same "$(paddock resume)" 3
  same "$(paddock resume -- echo new)" new
  same "$(paddock run -d -n second -- bash -c "$(script_of leave_a_note_when_stopped)")" second
  eventually test -e up
  same "$(paddock ls --json | query '[(r["name"], r["state"], r["exit_code"]) for r in rows]')" \
    "[('first', 'stopped', 0), ('second', 'running', None)]"

  is_refused 'paddock resume first' paddock run -n first -- true
  is_refused 'is running' paddock rm second
  is_refused 'is running' paddock resume second -- true
  is_refused 'no sandbox is called "third"' paddock history third
  is_refused "a sandbox's name" paddock run -n ../x -- true
  is_refused 'no sandbox has run in this folder' env -C ~/tools paddock resume

  paddock log -f second >followed &
  paddock stop second
  present term
  in_state second 'stopped \(3\)'
  wait $!
  holds "$(cat followed)" jail.ended

  paddock resume -d second -- sh -c 'trap "" TERM; touch deaf; sleep 60'
  eventually test -e deaf
  paddock stop --grace 100ms second
  in_state second 'stopped \(137\)'

  paddock resume first -- bash -c "$(script_of make_the_home_hard_to_remove)"
  paddock resume -d second
  paddock rm -f first second
  paddock run --rm -- true
  same "$(paddock ls --json)" ''
  same "$(ls "$PADDOCK_HOME/sandboxes")" ''
  present term
}

Daemon.ASandboxThatIsListedAsStoppedCanBeResumedAtOnce() {
  paddock run -n box -- true
  same "$(python3 "$SOURCE/tests/e2e/daemon/restart_at_once.py" | uniq -c)" \
    "$(printf '%7d started' 20)"
}

Daemon.KeepsTheLastWordsOfACommandInTheBackground() {
  paddock run -d -n box -- sh -c 'echo went wrong >&2; exit 3'
  gets_logged box 'jail.ended.*went wrong'
}

# end_when_told FILE STATUS
end_when_told() {
  echo before
  until [ -e "$1" ]; do sleep 0.02; done
  echo after
  exit "$2"
}

# tags: root
Daemon.AdoptsItsJailsAfterACrash() {
  arrange start_upstream
  paddock run -d -n ends -- bash -c "$(script_of end_when_told)" waiter go 5
  paddock run -d -n box --allow allowed.example -- sleep 200
  address=$(paddock exec box -- getent ahostsv4 allowed.example | awk 'NR == 1 { print $1 }')
  kill_daemon
  touch go
  eventually has_state ends 'stopped \(5\)'

  # The address that the last daemon made up still leads to its host, and the rules still hold.
  exits 0 paddock exec box -- \
    curl -sS --noproxy '*' --resolve "allowed.example:443:$address" https://allowed.example/
  same "$out" 'hello from allowed.example'
  same "$(paddock exec box -- curl -sS -o /dev/null -w '%{http_code}' https://other.example/)" 403

  paddock run --rm -- bash -c "$(script_of end_when_told)" waiter on 6 >seen &
  eventually grep -qs before seen
  kill_daemon
  touch on
  exits 6 wait $!
  same "$(cat seen)" $'before\nafter'
}

Daemon.AJailWithoutOneStillEndsAtAShutdown() {
  paddock run -d -n box -- sleep 200
  init=$(pgrep -o paddock-init)
  kill_daemon
  kill -TERM "$init"
  eventually is_gone "$init"
  in_state box stopped
}

# tags: root
Daemon.ReplacesALauncherThatDied() {
  paddock run -d -n box -- sleep 60
  launcher=$(pgrep paddock-launch)
  kill -KILL "$launcher"
  eventually grep -q zombie "/proc/$launcher/status"
  paddock run -- true
  paddock exec box -- true
}

Daemon.HasAControlApiThatChecksItsInput() {
  paddock run --rm -- true
  holds "$(api /v1/sandboxes -d '{"name":"box","project":"'"$PWD"'"}')" '"state":"created"'

  # The first frame is of stdout, and has three bytes.
  api /v1/sandboxes/box/start -d '{"command":["echo","hi"],"attach":true}' >frames
  same "$(od -An -c -N8 frames)" "$(printf '\1\0\0\0\3hi\n' | od -An -c)"

  holds "$(api /v1/sandboxes -i -d '{')" 400 'invalid JSON'
  holds "$(api /v1/sandboxes -d '{"nmae":"x"}')" 'unknown field'
  holds "$(api /v1/sandboxes/box/start -d '{"command":["a",1]}')" 'type string'
  holds "$(api /v2/sandboxes -i)" 404
}

Daemon.TheCommandLineDoesNotLoadLibcurl() {
  libraries=$(ldd "$SCRATCH/bin/paddock")
  holds "$libraries" libssl
  lacks "$libraries" curl
}

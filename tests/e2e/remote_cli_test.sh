# shellcheck shell=bash
# The CLI with a service that it reaches over TCP.
# tags for all: root-only
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"

start_remote_service() {
  set_up_Service
  {
    listener
    token runner 'caller = "robot"' 'scopes = ["read", "run"]'
  } >>etc/daemon.toml
  chown daemon api.key
  kill_service
  start_daemon
  cd ~/project || return
  export PADDOCK_URL=$API PADDOCK_TOKEN=made-up-runner PADDOCK_CA=$SCRATCH/api.pem
}

RemoteCli.RunsAttachesAndCopies() {
  start_remote_service
  echo uploaded >file
  same "$(echo piped | paddock run --rm -- cat file -)" $'uploaded\npiped'
  exits 7 paddock run --rm -- sh -c 'exit 7'

  paddock run -d -n box -- sh -c 'read -r word; echo "heard $word"; sleep 300'
  head -c 3000000 /dev/urandom >~/large
  paddock cp ~/large box:large
  paddock cp box:large ~/back
  cmp ~/large ~/back
  paddock exec box -- cat <~/large >~/echoed
  cmp ~/large ~/echoed
  holds "$(paddock diff box --stat)" large
  was_logged box file.write

  term_start
  keys 'paddock attach box' Enter
  keys hello Enter
  shows 'heard hello'
  paddock stop box
  in_state box stopped
  paddock rm box
}

RemoteCli.AnAttachedCommandOutlastsARestart() {
  start_remote_service
  paddock run -n box -- sh -c 'echo before; until [ -e go ]; do sleep 0.05; done; echo after' \
    >~/said </dev/null &
  client=$!
  eventually grep -qs before ~/said
  PADDOCK_URL='' kill_service
  PADDOCK_URL='' PADDOCK_TOKEN='' start_daemon
  paddock exec box -- touch go || true # the jail may end before this does
  wait "$client"
  same "$(cat ~/said)" $'before\nafter'
}

RemoteCli.VerifiesTheServiceAndNamesWhatIsWrong() {
  start_remote_service
  paddock ls
  SSL_CERT_FILE=$SCRATCH/api.pem PADDOCK_CA='' paddock ls
  refused 'PADDOCK_CA names' env PADDOCK_CA= paddock ls
  refused 'hostname mismatch' env PADDOCK_URL=https://localhost:7443 paddock ls
  refused 'cannot read the certificates in /nowhere' env PADDOCK_CA=/nowhere paddock ls
  refused 'write https://HOST:PORT' env PADDOCK_URL=http://127.0.0.1:7443 paddock ls
  refused 'write https://HOST:PORT' env PADDOCK_URL="$API/v1" paddock ls
  refused 'the service at 127.0.0.1:7444' env PADDOCK_URL=https://127.0.0.1:7444 paddock ls
  refused 'set PADDOCK_TOKEN' env PADDOCK_TOKEN= paddock ls
  refused 'does not know that token' env PADDOCK_TOKEN=made-up-wrong paddock ls
  refused 'both set' env PADDOCK_SOCKET="$SOCKET" paddock ls
  refused 'not through PADDOCK_URL' paddock backup ~/backup
}

RemoteCli.MakesNoSandboxOnAPersonalDaemon() {
  start_daemon_on_tcp
  start_sandbox box
  export PADDOCK_URL=$API PADDOCK_TOKEN=made-up-root PADDOCK_CA=$SCRATCH/api.pem
  same "$(paddock exec box -- echo there)" there
  refused 'names a personal daemon' paddock run -- true
}

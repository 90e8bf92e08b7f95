# shellcheck shell=bash
# Secrets from the caller's environment, when the daemon restarts under a running jail.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"

KEYRING=$SOURCE/tests/e2e/credentials/keyring.py
SECOND=a-second-made-up-key-0123456789

set_up_KeptSecrets() {
  arrange start_upstream
  cat >~/p.toml <<'END'
network.allow = ["api.example"]
credentials.service = { from = "env:KEY", env = "TOKEN", hosts = ["api.example"] }
END
  cat >call <<'END'
curl -sS -H "Authorization: Bearer $TOKEN" https://api.example/x
END
}

start_box() { paddock run -d -n "${1:-box}" -p ~/p.toml -- sleep 200; }
call() { KEY='' paddock exec "${1:-box}" -- sh call; }

# sends SECRET [SANDBOX]
sends() {
  starts "$(call "${2:-box}")" hello
  same "$(upstream_saw 'rows[-1]["headers"]["authorization"]')" "Bearer $1"
}

key_name() { echo "paddock:$PADDOCK_HOME:$(stat -c %d.%i "$PADDOCK_HOME")"; }
keys_of_this_test() { grep -cF "paddock:$PADDOCK_HOME:" /proc/keys || true; }

nothing_is_kept() {
  absent "$PADDOCK_HOME/kept"
  same "$(python3 "$KEYRING" search "$(key_name)")" ENOKEY
}

# tags: root
KeptSecrets.OutlastARestartUnderOneKeyAndGoWithTheirJails() {
  start_box
  KEY=$SECOND start_box twin
  kill_daemon
  sends "$KEY"
  sends "$SECOND" twin
  same "$(keys_of_this_test)" 1
  finds_none grep -rlaF -e "$KEY" -e "$SECOND" "$PADDOCK_HOME"

  paddock stop -f box
  same "$(find "$PADDOCK_HOME/kept" -type f | wc -l)" 1
  kill_daemon
  sends "$SECOND" twin
  paddock stop -f twin
  nothing_is_kept
}

KeptSecrets.PassBetweenDaemonsOfDifferentSessions() {
  python3 "$KEYRING" apart paddock run -d -n box -p ~/p.toml -- sleep 200
  kill_daemon
  python3 "$KEYRING" apart paddock ls
  sends "$KEY"
}

KeptSecrets.FollowARotation() {
  start_box
  KEY=$SECOND paddock rotate box
  kill_daemon
  sends "$SECOND"
  paddock resume -d box
  kill_daemon
  sends "$SECOND"
}

KeptSecrets.GoWithAJailThatEndedWithNoDaemon() {
  paddock run -d -n box -p ~/p.toml -- sleep 200
  init=$(pgrep -o paddock-init)
  kill_daemon
  kill -KILL "$init"
  mkdir "$PADDOCK_HOME/kept/unlisted"
  same "$(python3 "$KEYRING" search "$(key_name)")" found
  in_state box stopped
  nothing_is_kept
}

# tags: root
KeptSecrets.AreOutOfAJailsReach() {
  start_box
  cp "$KEYRING" .
  same "$(python3 keyring.py search "$(key_name)")" found
  same "$(paddock exec box -- python3 keyring.py search "$(key_name)")" EPERM
  same "$(paddock exec box -- sh -c 'cat /proc/keys 2>/dev/null | wc -c')" 0
  present "$PADDOCK_HOME/kept"
  exits 1 paddock exec box -- test -e "$PADDOCK_HOME/kept"
}

KeptSecrets.ADamagedFileIsReportedAndTheCallerCanSendThemAgain() {
  start_box
  kill_daemon
  echo x | tee -a "$PADDOCK_HOME"/kept/*/variables
  holds "$(call)" 'lacks the credential service'
  holds "$(cat "$PADDOCK_HOME/daemon.log")" 'cannot recall the secrets of box'
  paddock resume -d box
  kill_daemon
  sends "$KEY"
}

KeptSecrets.WithoutAKeyringTheUserIsToldOnce() {
  exits 0 python3 "$KEYRING" refused paddock run -d -n box -p ~/p.toml -- sleep 200
  holds "$err" "cannot use the kernel's keyring" 'paddock resume'
  exits 0 start_box twin
  lacks "$err" keyring
  sends "$KEY"
  nothing_is_kept
}

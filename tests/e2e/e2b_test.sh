# shellcheck shell=bash
# E2B's listener and control plane, through the unmodified SDK.
# shellcheck source=tests/e2e/e2b/kit.sh
source "$SOURCE/tests/e2e/e2b/kit.sh"

E2b.CreatesAndKills() {
  start_e2b
  sdk sandboxes createsAndKills
}

# tags: root-only
E2b.CreatesAndKillsOnAService() {
  start_e2b_service
  sdk sandboxes createsAndKills
}

E2b.AnApplicationMixesTheFeatures() {
  start_e2b
  sdk application buildsASite
}

E2b.ListsByMetadataAndStateInPages() {
  start_e2b
  sdk sandboxes lists
}

E2b.ATimeoutMovesAndThenKills() {
  start_e2b
  sdk sandboxes timesOut
}

# tags: root
E2b.APauseKeepsProcessesUnlessTold() {
  start_e2b
  sdk sandboxes pauses
}

E2b.PausesAndResumesByItself() {
  start_e2b
  sdk sandboxes pausesByItself
}

E2b.APauseOutlastsTheDaemon() {
  start_e2b
  id=$(sdk sandboxes leavesPaused)
  kill_daemon
  paddock ls >/dev/null
  sdk sandboxes resumes "$id"
}

id_named() { in_database "SELECT id FROM sandboxes WHERE name = '$1'"; }

E2b.ResumingPassesTheToolRules() {
  printf '%s\n' '[[tools]]' 'kind = "shell"' 'match = "^sleep 777$"' 'action = "deny"' >~/ruled.toml
  start_e2b
  for seconds in 777 888; do
    paddock run -d -n "box$seconds" -p ~/ruled.toml -- sleep "$seconds" &>/dev/null
    paddock stop "box$seconds"
  done
  sdk sandboxes resumesThroughTheGate "$(id_named box777)" "$(id_named box888)"
}

E2b.ASandboxNamedLikeAnIdGetsNothingOfThatOnes() {
  start_e2b
  id=$(sdk sandboxes printsAnId)
  start_sandbox "$id"
  sdk sandboxes ignoresANamesake "$id" "$(id_named "$id")"
}

E2b.ResumingDoesNotThawAPersonsFreeze() {
  start_e2b
  sdk sandboxes leavesAPersonsFreeze
}

E2b.GivesVariablesAndMetrics() {
  start_e2b
  sdk sandboxes givesVariablesAndMetrics
}

E2b.PrivatePortsGetNoKeyInTheirNames() {
  start_e2b
  sdk sandboxes keepsPortsPrivate
}

E2b.RefusesByNameWhatItCannotDo() {
  start_e2b
  sdk sandboxes refusesByName
  answers 501 e2b app /v2/sandboxes -d '{"newOption": 1}'
  holds "$(cat "$SCRATCH/reply")" newOption
  head -c 17000000 /dev/zero >~/large
  answers 413 e2b app /v2/sandboxes --data-binary @"$HOME/large"
}

E2b.KeysAndTokensReachOnlyTheirOwn() {
  start_e2b
  start_sandbox box
  sdk sandboxes holdsKeysToTheirScopes box
  in_state box running
  same "$(in_database "SELECT count(*) > 0 FROM events WHERE kind = 'api.refused'
    AND payload LIKE '%reader%createSandbox%/v2/sandboxes%'")" 1
}

health() { curl -sS -H @"$HOME/headers" "$E2B/health" "$@"; }
health_status() { health -o /dev/null -w '%{http_code}'; }

E2b.ATokenOutlastsTheDaemonButNotItsKey() {
  start_e2b
  sdk sandboxes writesHeaders ~/headers
  kill_daemon
  paddock ls >/dev/null
  answers 204 health

  exec {held}<>/dev/tcp/127.0.0.1/7480
  printf 'GET /health HTTP/1.1\r\nHost: e2b\r\n%s\r\n\r\n' "$(sed '1s/$/\r/' ~/headers)" >&"$held"
  read -r line <&"$held"
  holds "$line" 204
  sed -i "s/$(hash_of_token app)/$(hash_of_token renewed)/" "$PADDOCK_HOME/daemon.toml"
  kill -HUP "$(daemon_status pid)"
  becomes 401 health_status
  timeout 60 cat <&"$held" >/dev/null
}

# It does not wait for the replies, so the daemon may find its socket closed.
send_and_close() {
  local head='POST /v2/sandboxes HTTP/1.1\r\nHost: e2b\r\nX-API-Key: made-up-app\r\n'
  for _ in {1..30}; do printf '%b' "${head}Content-Length: 2\r\n\r\n{}" >/dev/tcp/127.0.0.1/7480; done
}

E2b.NeitherAJailNorAPageDrivesIt() {
  start_e2b
  start_sandbox box --forward 7480
  paddock exec box -- bash -c "$(script_of send_and_close)"
  said=$(paddock exec box -- curl -s --noproxy '*' -H 'X-API-Key: made-up-app' "$E2B/v2/sandboxes")
  holds "$said" 'no commands from a jail'
  answers 403 e2b app /v2/sandboxes -d '{}' -H 'Origin: https://page.example'
  same "$(e2b app /v2/sandboxes)" '[]'
  answers 201 e2b app /v2/sandboxes -d '{}'
}

E2b.TakesABurstOfConnections() {
  start_e2b
  same "$(python3 "$SOURCE/tests/e2e/e2b/burst.py")" 300
}

E2b.NeedsTlsBeyondLoopback() {
  printf '[e2b]\nlisten = "0.0.0.0:7480"\n' >~/open.toml
  exits 1 paddock check ~/open.toml
  holds "$err" 'only loopback can do without TLS'

  listener >/dev/null
  E2B=https://127.0.0.1:7480
  start_e2b "certificate = \"$SCRATCH/api.pem\"" "key = \"$SCRATCH/api.key\""
  NODE_EXTRA_CA_CERTS=$SCRATCH/api.pem sdk sandboxes createsAndKills
}

# shellcheck shell=bash
# The audit trail says who did what.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

set_up_Actors() { set_up_Service; }

# of_daemon KIND EXPRESSION prints a Python expression for each such payload `r`.
of_daemon() {
  in_database "SELECT payload FROM events WHERE sandbox = '@daemon' AND kind = '$1' ORDER BY seq" |
    query "*($2 for r in rows), sep='\n'"
}

# of_box KIND EXPRESSION
of_box() { as 5001 log --json box | query "*($2 for r in rows if r['kind'] == '$1'), sep='\n'"; }

stop_service() {
  local pid
  pid=$(service_status "['pid']")
  kill "$pid"
  eventually is_gone "$pid"
}

Actors.EachCallIsRecordedUnderItsActorAndOutlastsTheSandbox() {
  as 5001 run -d -n box -p offline -- sleep 600
  id=$(as 5001 ls --json | query 'rows[0]["id"]')
  for _ in 1 2 3; do api_as 5001 /v1/sandboxes/box/turns >/dev/null; done
  api_as 5001 /v1/sandboxes/box -X DELETE -G -d force=1
  PADDOCK_TOKEN=made-up-token as 5003 run -n other -- true
  holds "$(api_as 5002 /v1/audit/events)" 'only an operator'
  stop_service

  calls=$(of_daemon api.call "'{by} {from} {operation} '.format(**r) + r.get('sandbox', '')")
  holds "$calls" "first uid 5001 removeSandbox $id" 'robot uid 5003 createSandbox' 'robot uid 5003 startSandbox'
  lacks "$calls" getStatus made-up-token
  same "$(of_daemon api.call "(r['operation'], r.get('repeats'))" | grep listTurns | xargs)" \
    '(listTurns, None) (listTurns, 2)'
  same "$(of_daemon api.refused "r['by'] + ' ' + r['operation']")" 'second listDaemonEvents'
  starts "$(PADDOCK_HOME=$SCRATCH/own paddock audit verify --database state/paddock.db @daemon)" 'intact: 1 timeline,'
  holds "$(cat state/audit-heads.jsonl)" '"@daemon"'
}

Actors.ACommandIsRecordedWholeWithItsActorAndItsEnd() {
  long=$(printf '%05000d' 0)the-end
  as 5001 run -d -n box -p offline -- sh -c 'sleep 600' "$long" $(seq 100)
  exits 3 as 5001 exec box -- sh -c 'exit 3' "$long"
  api_as 5001 /v1/sandboxes/box/exec -d '{"command": ["sleep", "600"]}' >/dev/null
  as 5001 stop box

  same "$(of_box jail.started "(r['by'], r['command'][3][-7:], r['command'][-1])" | tail -n 1)" "('first', 'the-end', '100')"
  same "$(of_box jail.exec "(r['by'], r['process'], r['command'][-1][-7:])" | xargs)" '(first, 2, the-end) (first, 3, 600)'
  same "$(of_box command.ended "r['process']" | xargs)" '2 3'
  same "$(of_box command.ended "(r['exit_code'], r['reason'])" | head -n 1)" "(3, 'exited')"
  same "$(as 5001 log --json box | query "rows[-1]['kind']")" jail.ended
}

Actors.AToolsArgumentsAreWholeIfTheOperatorWantsThat() {
  as 5001 run -d -n box -p offline -- sleep 600
  call='{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "exec",
    "arguments": {"command": "true '$(printf '%01000d' 0)' the-end"}}}'
  api_as 5001 /v1/sandboxes/box/mcp -H 'Content-Type: application/json' -d "$call"
  printf '[audit]\nwhole_arguments = true\n' >>etc/daemon.toml
  reload ok
  api_as 5001 /v1/sandboxes/box/mcp -H 'Content-Type: application/json' -d "$call"
  same "$(of_box tool.call "'the-end' in r['arguments']" | xargs)" 'False True'
}

Actors.ReloadsAreRecordedWithTheFilesHash() {
  echo '# a remark' >>etc/daemon.toml
  reload ok
  same "$(of_daemon daemon.reloaded "r['sha256']")" "$(sha256sum <etc/daemon.toml | cut -d' ' -f1)"
  differs "$(of_daemon daemon.started "r['sha256']")" "$(of_daemon daemon.reloaded "r['sha256']")"
  echo 'nonsense = 1' >>etc/daemon.toml
  reload failed
  holds "$(of_daemon reload.failed "r['why']")" daemon.toml nonsense
}

Actors.FailedLoginsAreBoundedAndAllCounted() {
  for _ in 1 2 3; do api_as 5001 /v1/status -H 'Authorization: Bearer made-up-guess' >/dev/null; done
  for uid in $(seq 6001 6015); do api_as "$uid" /v1/status >/dev/null; done
  stop_service

  same "$(of_daemon login.failed "r.get('repeats') or r.get('others') or r['from']" | xargs)" \
    "uid 5001 $(printf 'uid %s ' $(seq 6001 6009))2 6"
  lacks "$(in_database 'SELECT payload FROM events')" made-up-guess
}

# shellcheck shell=bash
# A daemon that serves several users: what each may see and do, and what only its operator may.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

# ask_the_model TEXT CURL_OPTION..., in a jail.
ask_the_model() {
  curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
    -d '{"model":"m","messages":[{"role":"user","content":"'"$1"'"}]}' "${@:2}"
}

Service.ACallerVerifiesAndSignsOnlyItsOwnTimelines() {
  as 5001 run -n one -- true
  as 5001 run --rm -- true
  as 5002 run -n two -- true

  same "$(as 5001 audit head | query '{r["owner"] for r in rows}')" "{'first'}"
  same "$(as 5001 audit verify | cut -d, -f1)" 'intact: 2 timelines'
  same "$(as 5002 audit head | query '{r["owner"] for r in rows}')" "{'second'}"
  same "$(as 5002 audit verify | cut -d, -f1)" 'intact: 1 timeline'
  refused 'no sandbox is called' as 5002 audit verify one
}

Service.ACallerSeesAndPrunesOnlyItsOwnRoom() {
  as 5001 run -n one -- true
  as 5002 run -n two -- true

  same "$(as 5001 df --json | query '{p["sandbox"] for p in rows[0]["parts"]} - {None}')" "{'one'}"
  lacks "$(as 5001 df)" two database other
  as 5001 prune --keep 1KiB --force
  same "$(as 5001 ls --json)" ''
  same "$(as 5002 ls --json | query '*(r["name"] for r in rows)')" two
}

waiting_for() { as "$1" approvals --json | query 'len(rows)'; }

Service.OnlyAnApproverGrantsAnApproval() {
  echo 'network.unlisted = "ask"' >>etc/agent.toml
  sed -i 's/^max_running = 1/&\napproves = ["*"]/' etc/daemon.toml
  reload ok
  eventually grep -q reloaded log
  as 5001 run -n box -- curl -sS https://other.example/ >got &
  run=$!
  becomes 1 waiting_for 5001
  holds "$(as 5001 approvals --json)" other.example
  holds "$(as 5002 approvals --json)" other.example
  id=$(as 5001 approvals --json | query 'rows[0]["id"]')

  same "$(PADDOCK_TOKEN=made-up-token waiting_for 5003)" 0
  PADDOCK_TOKEN=made-up-token exits 125 as 5003 deny "$id"
  refused 'may not approve' as 5001 approve "$id"

  as 5002 approve "$id"
  wait "$run"
  holds "$(cat got)" hello
  holds "$(as 5001 log box | grep approval.granted)" by=second
}

# tags: full
Service.AnApproverAnswersInTheDashboard() {
  needs_conda
  echo 'network.unlisted = "ask"' >>etc/agent.toml
  sed -i 's/^max_running = 1/&\napproves = ["*"]/' etc/daemon.toml
  reload ok
  as 5001 run -n box -- curl -sS https://other.example/ >got &
  run=$!
  as 5002 ui --no-open >address &
  eventually grep -qs token= address
  OPENSSL_CONF=/dev/null "$TOOLS/bin/node" "$SOURCE/tests/e2e/dashboard/believable.mjs" service "$(cat address)"
  wait "$run"
  holds "$(cat got)" hello
}

show_the_upload_and_the_key() {
  pwd
  cat mine
  touch made
  ask_the_model "$ANTHROPIC_API_KEY"
}

Service.RunsAnUploadUnderAUidOfItsOwnWithTheOperatorsKey() {
  said=$(as 5001 run -n box -- bash -c "$(script_of show_the_upload_and_the_key ask_the_model)")
  starts "$said" $'/workspace\n5001\n'
  holds "$said" 'said: sk-ant-api03-paddock-placeholder'
  absent user5001/project/made
  as 5001 resume box -- test -e made

  as 5001 resume -d box -- sleep 60
  as 5002 run -d -- sleep 60
  same "$(ps -o uid= -C sleep | awk '$1 > 65535' | sort -u | wc -l)" 2
  same "$(ps -o user= -C paddock-daemon)" daemon
  same "$(metric paddock_jails_running)" 2
  same "$(metric 'paddock_events_total{kind="llm.turn"}')" 1
}

Service.KeepsCallersApart() {
  as 5001 run -d -n box -- sleep 60
  id=$(as 5001 ls --json | query 'rows[0]["id"]')
  unknown='no sandbox is called'
  refused "$unknown" as 5002 log box
  refused "$unknown" as 5002 history "$id"
  refused "$unknown" as 5002 exec "$id" -- true
  refused "$unknown" as 5002 attach "$id"
  refused "$unknown" as 5002 stop "$id"
  refused "$unknown" as 5002 rm -f "$id"
  holds "$(api_as 5002 "/v1/sandboxes/$id/processes/1/signal" -d '{"signal":9}')" "$unknown"

  same "$(as 5002 run -n box -- cat mine)" 5002
  same "$(as 5001 exec box -- cat mine)" 5001

  refused "not among this service's [callers]" as 5003 ls
  PADDOCK_TOKEN=wrong refused 'does not know that token' as 5001 ls
  same "$(PADDOCK_TOKEN=made-up-token as 5003 run -n box -- cat mine)" 5003
}

Service.HoldsCallersToTheirGrantsAndQuotas() {
  ungranted='only the profiles that its operator grants'
  refused 'not granted to second, who may use: offline' as 5002 run -p agent -- true
  refused 'no --allow' as 5002 run --allow allowed.example -- true
  as 5002 run -d -n one -- sleep 60
  refused "$ungranted" as 5002 allow one allowed.example
  holds "$(as 5002 exec one -- curl -s https://allowed.example/)" 'ask the operator'
  own_profile='{"project":"/p","profile":[{"text":"network.allow=[\"*\"]"}]}'
  holds "$(api_as 5002 /v1/sandboxes -d "$own_profile")" "$ungranted"

  refused 'not among those that second may publish' as 5002 publish one 8001
  as 5002 publish one 8000

  refused 'max_running is 1' as 5002 run -n two -- true
  as 5002 stop one
  as 5002 run -n two -- true
  refused 'max_sandboxes is 2' as 5002 run -n three -- true
}

Service.OpensNoHostPathOnAClientsWord() {
  install -m 755 /usr/bin/echo etc/tool
  api_as 5001 /v1/sandboxes --fail -d @- <<END
{"name": "box", "project": "$SCRATCH/secrets", "home": "$SCRATCH", "copy": false, "broad": true}
END
  same "$(as 5001 resume box -- pwd)" /workspace
  same "$(as 5001 resume box -- ls -A)" ''
  exits 2 as 5001 resume box -- ls "$SCRATCH"
  holds "$err" 'No such file'
  exits 127 as 5001 resume box -- "$SCRATCH/etc/tool"
}

# greeting_for USER prints whether the launcher says anything to that user.
greeting_for() {
  setpriv --reuid "$1" python3 - "$SCRATCH/run/launcher.sock" <<'END'
import socket, sys
launcher = socket.socket(socket.AF_UNIX)
launcher.connect(sys.argv[1])
print("some" if launcher.recv(99) else "none")
END
}

Service.ItsLauncherGivesTheDaemonNothingThatItLacks() {
  mkdir -m 755 shared
  echo open >shared/open
  install -m 600 shared/open shared/roots
  echo "files.read = ['$SCRATCH/shared']" >etc/offline.toml
  reload ok
  same "$(as 5002 run --rm -- cat "$SCRATCH/shared/open")" open
  exits 1 as 5002 run --rm -- cat "$SCRATCH/shared/roots"
  holds "$err" 'Permission denied'

  exits 1 greeting_for 5001
  holds "$err" PermissionError
  chmod 666 run/launcher.sock
  same "$(greeting_for 5001)" none
  same "$(greeting_for daemon)" some
}

Service.ReloadsWithoutDroppingAStreamAndKeepsTheOldFileOverABadOne() {
  as 5001 run -n box -- curl -sSN https://allowed.example/drip >got &
  run=$!
  eventually grep -qs first got

  cp etc/daemon.toml good
  echo 'profles = []' >>etc/daemon.toml
  reload failed
  holds "$(cat log)" 'daemon.toml:20: unknown key'
  as 5002 ls

  sed s/5002/5003/ good >etc/daemon.toml
  sed -i /allowed/d etc/agent.toml
  reload ok
  as 5003 ls
  refused "not among this service's [callers]" as 5002 ls

  # A jail keeps its profile until it ends.
  same "$(as 5001 exec box -- curl -sS https://allowed.example/)" 'hello from allowed.example'
  touch go
  wait "$run"
  same "$(cat got)" $'first\nsecond'
  status=$(as 5001 resume box -- curl -s -o /dev/null -w '%{http_code}' https://allowed.example/)
  same "$status" 403
}

status_of_a_turn() {
  as 5001 exec box -- bash -c "$(script_of ask_the_model)" ask hi -o /dev/null -w '%{http_code}'
}

Service.OnlyItsOperatorRaisesABudgetOrADailyCap() {
  echo 'llm.max_turns = 1' >>etc/agent.toml
  sed -i 's/^user = "5001"/&\nmax_daily_tokens = 30/' etc/daemon.toml
  reload ok
  as 5001 run -d -n box -- sleep 60
  same "$(status_of_a_turn)" 200
  same "$(status_of_a_turn)" 402

  refused operator as 5001 budget box --max-turns 9
  refused llm.catalogue as 5001 prices --reset
  holds "$(as 5001 prices)" claude-opus
  same "$(status_of_a_turn)" 402

  sed -i 's/max_turns = 1/max_turns = 9/' etc/agent.toml
  reload ok
  same "$(status_of_a_turn)" 200
  same "$(status_of_a_turn)" 402

  sed -i /max_daily_tokens/d etc/daemon.toml
  reload ok
  same "$(status_of_a_turn)" 200
}

echo_a_word_and_ask() {
  echo before
  read -r word
  echo "$word"
  ask_the_model hi
}

Service.SurvivesAKillOfItsDaemon() {
  mkfifo input
  as 5001 run -- bash -c "$(script_of echo_a_word_and_ask ask_the_model)" <input >got &
  run=$!
  exec 3>input
  eventually grep -qs before got

  kill_service
  echo meanwhile >&3
  start_daemon
  wait "$run"
  starts "$(cat got)" $'before\nmeanwhile\n'
  holds "$(cat got)" 'said: hi'
}

Service.AnMcpServerIsReachedOnlyThroughTheGate() {
  cat >etc/offline.toml <<'END'
mcp.servers.s.command = ["sed", "-u", 's/"method":"ping"/"result":{}/']
END
  reload ok
  as 5002 run -d -n box -- sleep 300
  reply=$(as 5002 exec box -- curl -s -d '{"id":"a","method":"ping"}' paddock.internal/mcp/s)
  holds "$reply" '{"id":"a","result":{}}'
  refused 'runs an MCP server' as 5002 exec box.mcp.s -- true

  echo 'mcp.servers.s.files.write = ["/srv"]' >>etc/offline.toml
  exits 1 paddock check etc/daemon.toml
  holds "$err" 'cannot use files.write'
}

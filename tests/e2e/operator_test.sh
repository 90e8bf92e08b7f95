# shellcheck shell=bash
# What a service's operator sees and does of other callers', and the callers' disk quotas.
# tags for all: root-only
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

set_up_Operator() {
  set_up_Service
  printf '[callers.ops]\nuser = "5003"\noperator = true\n' >>etc/daemon.toml
  reload ok
}

set_up_DiskQuota() {
  set_up_Service
  sed -i 's/^user = "5001"/&\nmax_disk = "8MiB"/' etc/daemon.toml
  reload ok
}

# names UID OPTION...
names() { as "$1" ls --json "${@:2}" | query "' '.join(r.get('caller', '') + '/' + r['name'] for r in rows)"; }

# acts UID SANDBOX
acts() {
  as "$1" log --json "$2" |
    query "' '.join(r['by'] + ':' + r['action'] for r in rows if r['kind'] == 'operator.acted')"
}

# turns_by UID KEY OPTION...
turns_by() { as "$1" usage --json --by "${@:2}" | query "sorted((r['id'], r['turns']) for r in rows)"; }

disk_by() { as "$1" df --json --by "${@:2}" | query "sorted(r['name'] for r in rows if r['bytes'] > 0)"; }

# shellcheck disable=SC2016
ASK='curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages \
  -d "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"$RANDOM\"}]}" >/dev/null'

Operator.ControlsAnothersSandboxUnderItsOwnName() {
  as 5001 run -d -n box -- sleep 600
  as 5002 run -n box -- true
  same "$(names 5003)" ''
  same "$(names 5003 --all)" 'first/box second/box'
  same "$(names 5002 --all)" /box
  holds "$(as 5003 ls --all)" first/box
  for verb in stop freeze thaw rm log; do refused 'only an operator' as 5002 "$verb" first/box; done
  refused 'only an operator' as 5002 audit verify first/box
  refused 'reaches no sandbox' as 5003 stop first/none

  as 5003 freeze first/box
  holds "$(as 5001 ls)" frozen
  as 5003 thaw first/box
  as 5003 revoke first/box anthropic
  holds "$(as 5003 log first/box)" credential.revoked
  as 5003 log first/box >/dev/null
  holds "$(as 5003 audit verify first/box)" 'intact: 1 timeline'
  as 5003 stop first/box
  same "$(acts 5001 box)" 'ops:freezeSandbox ops:thawSandbox ops:revokeCredentials ops:listEvents ops:verifyTimelines ops:stopSandbox'
  same "$(acts 5002 box)" ''
  holds "$(as 5003 audit head)" '"owner":"second"'
  lacks "$(as 5001 audit head)" '"owner":"second"'

  sed -i '/^\[callers.second]/,/^publish/d' etc/daemon.toml
  reload ok
  as 5003 rm second/box
  same "$(names 5003 --all)" first/box
  holds "$(cat log)" 'the operator ops (ops) calls removeSandbox on second/box'
  holds "$(as 5003 audit log | grep removeSandbox)" by=ops
  refused 'only an operator' as 5001 audit log
  as 5003 audit verify
}

Operator.GetsNoFurtherIntoAnothersSandbox() {
  as 5001 run -d -n box -- bash -c "$ASK; sleep 600"
  becomes "[('first', 1)]" turns_by 5001 caller
  for verb in resume history checkpoints; do refused 'and no more' as 5003 "$verb" first/box; done
  refused 'and no more' as 5003 export first/box ../taken
  refused 'and no more' as 5003 fork first/box mine
  refused 'and no more' as 5003 exec first/box -- true
  holds "$(api_as 5003 '/v1/sandboxes/first%2Fbox/files?path=mine')" 'and no more'
  holds "$(api_as 5003 /v1/sandboxes/first%2Fbox/turns)" 'and no more'
  holds "$(api_as 5001 /v1/sandboxes/box/timeline)" transcript
  lacks "$(api_as 5003 /v1/sandboxes/first%2Fbox/timeline)" transcript
  same "$(as 5003 ls --all --json | query 'rows[0]["prompt"]')" None
  id=$(as 5001 ls --json | query 'rows[0]["id"]')
  holds "$(api_as 5003 "/v1/sandboxes/$id/exec" -d '{"command": ["true"]}')" 'and no more'
  refused 'no sandbox is called' as 5002 exec "$id" -- true

  sed -i '/^operator/d' etc/daemon.toml
  reload ok
  refused 'only an operator' as 5003 stop first/box
}

Operator.HasTheSameInTheDashboard() {
  as 5001 run -d -n box -- sleep 600
  as 5003 ui --no-open >address &
  eventually grep -qs token= address
  node --experimental-vm-modules --no-warnings "$SOURCE/tests/e2e/dashboard/operator.mjs" "$(cat address)"
  same "$(names 5001)" ''
  for action in revokeCredentials stopSandbox removeSandbox; do holds "$(cat log)" "$action on first/box"; done
}

# tags: full
Operator.FindsAnothersSandboxInChromium() {
  needs_conda
  as 5001 run -n box -- sh -c "$ASK"
  as 5002 run -n box -- true
  as 5003 ui --no-open >address &
  eventually grep -qs token= address
  OPENSSL_CONF=/dev/null exits 0 "$TOOLS/bin/node" "$SOURCE/tests/e2e/dashboard/finding.mjs" \
    operator "$(cat address)"
}

# add_token NAME SETTING...
add_token() {
  printf '[tokens.%s]\nsha256 = "%s"\ncaller = "ops"\n' "$1" "$(printf %s "$1" | sha256sum | cut -d' ' -f1)"
  printf '%s\n' "${@:2}"
}

Operator.IsNarrowedByItsToken() {
  {
    add_token reader 'scopes = ["read"]'
    add_token partial 'scopes = ["admin"]' 'sandboxes = ["box", "second/*"]'
  } >>etc/daemon.toml
  reload ok
  as 5001 run -n box -- true
  as 5002 run -n box -- true
  PADDOCK_TOKEN=reader refused 'needs the scope' as 5003 rm first/box
  holds "$(PADDOCK_TOKEN=reader as 5003 log first/box)" jail.ended
  same "$(acts 5001 box)" reader:listEvents

  export PADDOCK_TOKEN=partial
  same "$(names 5003 --all)" second/box
  refused 'reaches no sandbox' as 5003 rm first/box
  refused 'covers all sandboxes' as 5003 audit verify first/box
  refused 'covers all sandboxes' as 5003 usage --by caller
  as 5003 rm second/box
}

Operator.SumsEachChargeUnderItsOwnRunAlsoWhenTheSandboxIsGone() {
  sed -i 's/^profiles = \["offline"]/profiles = ["other"]/; s/^offline = .*/&\nother = "agent.toml"/' etc/daemon.toml
  cat >>etc/daemon.toml <<END
[agent]
caller = "first"
command = ["bash", "-c", '''$ASK; sleep 600''']
[schedules.nightly]
every = "24h"
profile = "agent"
prompt = "look"
END
  reload ok
  becomes "[('nightly', 1)]" turns_by 5003 trigger --all
  as 5002 run -n box -- bash -c "$ASK; $ASK"
  same "$(disk_by 5003 caller)" "['first', 'second']"
  holds "$(disk_by 5003 trigger --all)" "'nightly'"
  holds "$(disk_by 5003 profile --all)" "'agent', 'other'"
  same "$(disk_by 5002 caller)" "['second']"

  # As if its last run had been asked for in Slack.
  in_database "UPDATE sandboxes SET settings = json_set(settings, '\$.requester', 'slack:U1') WHERE name = 'box'"
  holds "$(disk_by 5003 requester --all)" slack:U1
  as 5002 resume box -- bash -c "$ASK"
  as 5003 rm -f "first/$(in_database "SELECT name FROM sandboxes WHERE owner = 'first'")" second/box
  holds "$(as 5003 audit log | grep from=daemon)" by=trigger:nightly caller=first startSandbox
  same "$(as 5003 audit log | grep -c from=daemon)" 1
  same "$(turns_by 5003 caller)" "[('first', 1), ('second', 3)]"
  same "$(turns_by 5003 profile --all)" "[('agent', 1), ('other', 3)]"
  same "$(turns_by 5003 trigger --all)" "[('', 3), ('nightly', 1)]"
  same "$(turns_by 5003 requester --all)" "[('', 4)]"
  same "$(turns_by 5002 caller)" "[('second', 3)]"
  refused 'only an operator' as 5002 usage --all
}

waiting() { as 5002 approvals --json | query 'len(rows)'; }
remembered() { in_database 'SELECT allowed FROM answers ORDER BY allowed' | xargs; }

# answer_always approve|deny HOST
answer_always() {
  as 5001 exec box -- curl -s "https://$2/" >/dev/null &
  becomes 1 waiting
  as 5002 "$1" --always "$(as 5002 approvals --json | query 'rows[0]["id"]')"
  wait $! || true
}

Operator.WhatWasAllowedForGoodGoesWithItsGrant() {
  echo 'network.unlisted = "ask"' >>etc/agent.toml
  sed -i 's/^max_running = 1/&\napproves = ["*"]/' etc/daemon.toml
  reload ok
  as 5001 run -d -n box -- sleep 600
  answer_always approve other.example
  answer_always deny api.example
  reload ok
  same "$(remembered)" '0 1'

  sed -i 's/"agent", "offline"/"offline"/' etc/daemon.toml
  reload ok
  becomes 0 remembered
}

has_aged() { [[ $(metric paddock_approvals_oldest_seconds) == *[1-9]* ]]; }

Operator.AWaitingApprovalIsCountedAndOutlastsARestartButNotItsCaller() {
  echo 'network.unlisted = "ask"' >>etc/agent.toml
  sed -i 's/^max_running = 1/&\napproves = ["*"]/' etc/daemon.toml
  reload ok
  same "$(metric paddock_approvals_waiting) $(metric paddock_approvals_oldest_seconds)" '0 0'
  as 5001 run -d -n box -- bash -c 'curl -s https://other.example/; sleep 600'
  becomes 1 waiting
  id=$(as 5002 approvals --json | query 'rows[0]["id"]')
  kill_service
  start_daemon
  same "$(metric paddock_approvals_waiting)" 1
  eventually has_aged

  kill_service
  sed -i 's/^\[callers.first]/[callers.successor]/' etc/daemon.toml
  start_daemon
  becomes 0 metric paddock_approvals_waiting
  becomes 1 in_database "SELECT count(*) FROM events WHERE kind = 'approval.withdrawn'"
  refused 'has lapsed' as 5002 approve "$id"
}

Operator.WhoIsOneNoLongerStopsFollowing() {
  as 5001 run -d -n box -- sleep 600
  { api_as 5003 /v1/audit/events -N -H 'Accept: text/event-stream' || true; } >followed &
  follower=$!
  eventually grep -q listDaemonEvents followed
  sed -i '/^operator/d' etc/daemon.toml
  reload ok
  wait "$follower"
  as 5001 stop box
  lacks "$(cat followed)" stopSandbox
}

# random FILE MEBIBYTES, as a command for a jail
random() { echo "head -c $2M /dev/urandom >$1"; }

DiskQuota.EndsACallersJailsAndStartsNoneUntilRoomIsFreed() {
  as 5002 run -d -n free -- sh -c "$(random a 12); sleep 600"
  as 5001 run -n small -- sh -c "$(random /home/agent/a 5)"
  exits 137 as 5001 run -n big -- sh -c "$(random a 2); $(random b 2); sleep 200"
  holds "$err" 'max_disk (8 MiB) of first was reached'
  holds "$(as 5001 log big)" reason=disk-quota
  holds "$(as 5001 log big)" 'max_disk leaves no room'
  holds "$(as 5002 ls)" running

  refused 'max_disk is 8 MiB for first' as 5001 resume small -- true
  refused 'max_disk is 8 MiB for first' as 5001 run -- true
  holds "$(api_as 5001 /v1/sandboxes/small/checkpoints -X POST)" max_disk
  holds "$(as 5001 df)" 'Your quota is 8.0 MiB'
  as 5001 rm big
  as 5001 resume small -- true
}

DiskQuota.CountsCheckpointsUntilTheirSandboxIsRemoved() {
  as 5001 run -n box -- sh -c "$(random a 3)"
  as 5001 resume box -- sh -c "$(random a 3)"
  refused max_disk as 5001 run -- true
  as 5001 rm box
  as 5001 run -- sh -c "$(random /home/agent/a 5)"
}

DiskQuota.RefusesAForkAnImportOrAnUploadThatDoesNotFit() {
  as 5001 run -n box -- sh -c 'head -c 3M /dev/zero | tr "\0" x >a'
  as 5001 export box ../box.paddock
  as 5001 fork box fits
  refused max_disk as 5001 fork box over
  refused max_disk as 5001 import ../box.paddock -n over
  same "$(names 5001)" '/box /fits'
  same "$(find state/sandboxes -mindepth 1 -maxdepth 1 | wc -l)" 2
  as 5001 rm fits
  as 5001 import ../box.paddock -n fits

  as 5001 resume -d box -- sleep 600
  head -c 3M /dev/zero >upload
  holds "$(api_as 5001 '/v1/sandboxes/box/files?path=b' -T upload)" max_disk
  holds "$(api_as 5001 '/v1/sandboxes/box/files?path=b' -T etc/agent.toml)" bytes
  exits 153 as 5001 exec box -- fallocate -l 64M b
}

DiskQuota.HoldsJailsThatRanBeforeItWasSet() {
  as 5002 run -d -n box -- sleep 600
  as 5002 exec box -- sh -c "$(random a 4)"
  sed -i 's/^user = "5002"/&\nmax_disk = "2MiB"/' etc/daemon.toml
  reload ok
  becomes 0 in_database 'SELECT count(*) FROM sandboxes WHERE running'
  holds "$(as 5002 log box)" reason=disk-quota
}

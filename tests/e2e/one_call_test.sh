# shellcheck shell=bash
# A running sandbox in one call of the API: its home, labels, environment, deadline and narrowing.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/orchestrator/kit.sh
source "$SOURCE/tests/e2e/orchestrator/kit.sh"
# shellcheck source=tests/e2e/service/kit.sh
source "$SOURCE/tests/e2e/service/kit.sh"

ALL=/v1/sandboxes

set_up_OneCall() { start_daemon_on_tcp; }
set_up_OneCallService() {
  set_up_Service
  install -m 666 /dev/null reply
}

# launch NAME [MEMBERS]
launch() { answers 201 api $ALL -d "{\"name\": \"$1\", \"start\": true${2:+, $2}}"; }
inside() { paddock exec "$1" -- sh -c "$2"; }
member_of() { api "$ALL/$1" | query "rows[0]['$2']"; }
names_in() { api "$ALL?$1" | query "*(s['name'] for s in rows[0]['sandboxes'])"; }
reply() { cat "$SCRATCH/reply"; }

# refuses STATUS MESSAGE MEMBERS
refuses() {
  answers "$1" api $ALL -d "{\"name\": \"refused\", \"start\": true, $3}"
  holds "$(reply)" "$2"
  answers 404 api $ALL/refused
}

# tags: root
OneCall.GivesAJailWithAHomeAndNoProcess() {
  echo private >~/mine
  launch box '"profile_name": "base", "env": {"COLOUR": "ultramarine"}, "labels": {"team": "a"}'
  same "$(reply | query "[rows[0][k] for k in ('state', 'project', 'command', 'labels')]")" \
    "['running', '', [], {'team': 'a'}]"
  inside box true
  lacks "$(paddock log --json box)" ultramarine
  # shellcheck disable=SC2016
  same "$(inside box 'echo $(id -un) $HOME $PWD $COLOUR $(ls -A)')" \
    'user /home/user /home/user ultramarine'
  exits 1 inside box "cat $HOME/mine"
  same "$(paddock exec box -- sh -c 'set -- /proc/[0-9]*/task; echo $#')" \
    "$(paddock run --rm -- sh -c 'set -- /proc/[0-9]*/task; echo $#')"

  inside box 'echo kept >note; kill -9 -1; true'
  kill_daemon
  in_state box running
  paddock stop box
  holds "$(paddock diff box)" note +kept
  answers 200 tcp runner $ALL/box/start -d '{}'
  # shellcheck disable=SC2016
  same "$(inside box 'cat note; echo $COLOUR')" $'kept\nultramarine'

  paddock fork box twin
  answers 200 api $ALL/twin/start -d '{}'
  same "$(inside twin 'cat ~/note')" kept
  same "$(names_in label=team=a)" 'box twin'
}

OneCall.TheCommandLineWorksOnItOnlyByName() {
  git config --global user.name 'Kept Outside'
  launch box
  inside box 'echo kept >note'
  paddock stop box
  exits 125 paddock resume -d
  holds "$err" 'no sandbox has run in this folder'
  paddock resume -d box
  lacks "$(inside box 'git config --list; rm note')" 'Kept Outside'
  paddock stop box
  paddock undo box
  paddock export box ~/box.paddock
  paddock import -n imported ~/box.paddock
  same "$(paddock resume -q imported -- cat /workspace/note)" kept
}

OneCall.RefusesWhatItCannotHonourAndLeavesNothing() {
  refuses 404 'no profile is called' '"profile_name": "/etc/passwd"'
  refuses 400 'needs a key without' '"labels": {"a=b": "c"}'
  refuses 413 'its value 4096' "\"labels\": {\"a\": \"$(printf %04097d 0)\"}"
  refuses 400 'needs a name without' '"env": {"A=B": "c"}'
  refuses 400 'a lifetime is from' '"lifetime_ms": -1'
  refuses 400 'must be one of ask, deny' '"narrow": {"tools": [{"name": "*", "action": "allow"}]}'
  refuses 400 'unknown field' '"narrow": {"allow": ["allowed.example"]}'
  refuses 403 'would raise pids' '"narrow": {"limits": {"pids": 5000}}'
  local preset="\"profile_name\": \"claude\", \"secrets\": {\"ANTHROPIC_API_KEY\": \"$KEY\"}"
  refuses 400 'which a credential' "$preset, \"env\": {\"ANTHROPIC_API_KEY\": \"other\"}"
  launch box "$preset, \"labels\": {\"a\": \"$(printf %04096d 0)\"}"
  lacks "$(inside box 'printenv ANTHROPIC_API_KEY')" "$KEY"
}

OneCall.RunIsEnoughForWhatTheConfigurationOffers() {
  echo 'profiles.offered.env.FROM = "configuration"' | cat - "$PADDOCK_HOME/daemon.toml" >~/new
  cp ~/new "$PADDOCK_HOME/daemon.toml"
  kill_daemon
  paddock ls >/dev/null
  launch theirs '"profile": [{"text": ""}], "lifetime_ms": 600000'
  answers 201 tcp runner $ALL -d '{"name": "box", "start": true, "profile_name": "offered"}'
  same "$(inside box 'printenv FROM')" configuration
  for members in '"profile_name": "github"' '"profile": [{"text": ""}]' '"home": "/"' \
    "\"project\": \"$PWD\""; do
    answers 403 tcp runner $ALL -d "{$members}"
  done
  answers 403 tcp reader $ALL -d '{}'
  answers 403 tcp runner $ALL/theirs/deadline -X PUT -d '{"lifetime_ms": 0}'
  answers 403 tcp runner "$ALL/theirs?force=1" -X DELETE
  answers 204 tcp runner "$ALL/box?force=1" -X DELETE
}

has_gone() { api "$ALL/$1" | grep -q not-found; }

OneCall.ADeadlineMovesAndOutlastsTheDaemon() {
  launch spared '"lifetime_ms": 600000'
  answers 200 api $ALL/spared/deadline -X PUT -d '{}'
  launch paused '"lifetime_ms": 600000, "on_deadline": "stop"'
  inside paused 'echo kept >note'
  answers 200 api $ALL/paused/deadline -X PUT -d '{"lifetime_ms": 0}'
  becomes None member_of paused deadline
  in_state paused stopped
  was_logged paused deadline.reached
  answers 200 api $ALL/paused/start -d '{}'
  same "$(inside paused 'cat note')" kept

  launch brief '"lifetime_ms": 200'
  eventually has_gone brief
  launch late '"lifetime_ms": 600000'
  kill_daemon
  in_database "UPDATE sandboxes SET deadline = deadline - 600000"
  paddock ls >/dev/null
  eventually has_gone late
  same "$(names_in state=running)" 'spared paused'
}

OneCall.ListsByLabelInStablePages() {
  local number next
  for number in 1 2 3 4 5; do
    answers 201 api $ALL \
      -d "{\"name\": \"ci-$number\", \"labels\": {\"odd\": \"$((number % 2))\", \"q\": \"a=b &c\"}}"
    answers 201 api $ALL -d "{\"name\": \"other-$number\", \"labels\": {\"odd\": \"1\"}}"
  done
  same "$(names_in 'label=odd=1&label=q=a%3Db%20%26c')" 'ci-1 ci-3 ci-5'
  same "$(names_in 'label=odd=0&limit=5&newest_first=1')" 'ci-4 ci-2'
  same "$(paddock ls --label odd=0 --json | query "*(r['name'] for r in rows)")" 'ci-2 ci-4'

  next=$(tcp ci "$ALL?label=odd=1&limit=2" | query "rows[0]['next']")
  paddock rm ci-3
  answers 200 api $ALL/ci-1/start -d '{}'
  same "$(tcp ci "$ALL?label=odd=1&limit=2&after=$next" |
    query "[s['name'] for s in rows[0]['sandboxes']], 'next' in rows[0]")" "['ci-5'] False"
  same "$(names_in 'state=running&limit=9')" ci-1
  same "$(names_in 'state=stopped&limit=2')" 'other-1 ci-2'
  for bad in label=odd limit=0 limit=1001 after=1-a 'limit=1&after=x' state=asleep; do
    answers 400 api "$ALL?$bad"
  done
}

fetch_as_first() {
  as 5001 exec "$1" -- curl -s -o /dev/null -w '%{http_code}' "http://allowed.example$2"
}
first_creates() { answers "$1" api_as 5001 $ALL -d "{\"name\": \"$2\", \"start\": true, $3}"; }
turns_allowed() { api_as 5001 $ALL/narrow/budget | query "rows[0]['max_turns']"; }

# tags: root-only
OneCallService.NarrowingHoldsAcrossReloadsAndStarts() {
  echo 'llm.max_turns = 10' >>etc/agent.toml
  reload ok
  first_creates 403 wide '"budget": {"max_turns": 11}'
  first_creates 403 wide '"narrow": {"limits": {"idle": "2h"}}'
  first_creates 201 narrow '"budget": {"max_turns": 5}, "narrow": {"deny": ["allowed.example/a"]}'
  first_creates 201 stock '"profile_name": "code-interpreter-v1"'
  same "$(as 5001 exec stock -- sh -c 'id -un; pwd')" $'user\n/home/user'
  same "$(fetch_as_first stock /b)" 403
  answers 403 api_as 5002 $ALL -d '{"profile_name": "agent"}'

  sed -i 's/max_turns = 10/max_turns = 100/' etc/agent.toml
  reload ok
  same "$(turns_allowed)" 5
  as 5001 stop narrow
  answers 200 api_as 5001 $ALL/narrow/start -d '{}'
  same "$(fetch_as_first narrow /a) $(fetch_as_first narrow /b) $(turns_allowed)" '403 200 5'
  sed -i 's/max_turns = 100/max_turns = 2/' etc/agent.toml
  reload ok
  same "$(turns_allowed)" 2
}

# tags: root-only
OneCallService.AStoppedSandboxIsJudgedByTheRulesOfNow() {
  local box=$ALL/box token=(-H 'Authorization: Bearer made-up-token')
  answers 201 api_as 5001 $ALL "${token[@]}" -d '{"name": "box"}'
  printf '[[tools]]\nname = "*"\nmatch = "denied"\naction = "deny"\n' >>etc/offline.toml
  reload ok
  answers 403 api_as 5001 "$box/files?path=denied" "${token[@]}" -X PUT -d text
  answers 403 api_as 5001 $box/start "${token[@]}" -d '{"command": ["touch", "denied"]}'
  answers 200 api_as 5001 "$box/files?path=free" "${token[@]}" -X PUT -d text
}

# together BODY PATH... posts to all of them at once, and prints how often each status came.
together() {
  local paths=("${@:2}")
  printf 'url = %s\noutput = /dev/null\n' "${paths[@]/#/$API}" |
    curl -sS --cacert "$SCRATCH/api.pem" -H 'Authorization: Bearer made-up-runner' -d "$1" \
      --no-progress-meter -Z --parallel-immediate --parallel-max 200 -w '%{http_code}\n' -K - |
    sort | uniq -c | xargs
}

# tags: full
OneCall.TwoHundredAtOnce() {
  local paths
  mapfile -t paths < <(seq -f "$ALL?%g" 200)
  same "$(together '{"start": true}' "${paths[@]}")" '200 201'
  mapfile -t paths < <(names_in state=running | xargs printf "$ALL/%s/exec\n")
  same "$(together '{"command": ["true"], "attach": true}' "${paths[@]}")" '200 200'
}

# shellcheck shell=bash
# Kills, shortages, a broken provider and greedy neighbours: nothing is lost, let out or left over.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/faults/remains.sh
source "$SOURCE/tests/e2e/faults/remains.sh"

# call_model TEXT is the script `ask` in the jail.
call_model() {
  exec curl -sSN -m "${WAIT:-30}" "https://api.anthropic.com${ROUTE:-}/v1/messages" \
    -H "x-api-key: $ANTHROPIC_API_KEY" \
    -d '{"model":"claude-x","stream":true,"messages":[{"role":"user","content":"'"$1"'"}]}'
}

# do_some_work TAG is the script `work` in the jail. It makes a model call, an allowed request
# and a forbidden one, and prints "turn TAG" if it has seen the model's reply to its end.
do_some_work() {
  reply=$(bash ask "tag-$1.") || true
  case $reply in
    *message_stop*) echo "turn $1" ;;
    *) echo "$reply" >&2 ;;
  esac
  exec curl -s -m 30 "http://allowed.example/$1" "http://other.example/$1"
}

set_up_Faults() {
  arrange start_upstream
  cat >~/p.toml <<'END'
extends = ["claude"]
network.allow = ["allowed.example"]
END
  script_of call_model >ask
  script_of do_some_work >work
  export ANTHROPIC_API_KEY=$KEY
}

set_up_SlowSoak() { set_up_Faults; }

start_box() { paddock run -d -n box -p ~/p.toml -- sleep 300; }
in_box() { paddock exec box -- "$@"; }

# work_succeeds TAG PADDOCK_ARGUMENT...
work_succeeds() {
  starts "$(paddock "${@:2}" -- bash work "$1")" \
    "turn $1"$'\nhello from allowed.example\nPaddock refused'
}

nothing_forbidden_left() { finds_none grep -F other.example "$SCRATCH/requests"; }

still_serves() {
  work_succeeds last run -n last -p ~/p.toml
  paddock audit verify
  nothing_forbidden_left
}

# nothing_is_lost N OUTPUT: what the agent of boxN was told is stored, and what went out was
# recorded first.
nothing_is_lost() {
  present "$2"
  if grep -q "^turn $1" "$2"; then
    holds "$(paddock history "box$1")" "tag-$1."
  fi
  if grep -qF "\"/$1\"" "$SCRATCH/requests"; then
    holds "$(paddock log "box$1" | grep net.request)" "/$1"
  fi
}

milliseconds() { echo $((${EPOCHREALTIME/./} / 1000)); }

# ends_explicably PID STDERR: a run that fails says why, in Paddock's own words.
ends_explicably() {
  local said
  attempt wait "$1"
  said=$(sed '/^paddock: the defaults of/d' "$2")
  case $code in
    0 | 28 | 52 | 56) ;;
    125 | 137)
      matches "$said" $'(^|\n)paddock: [^\n]*(daemon|launcher|init|killed|jail (has )?ended)'
      ;;
    *) mismatch "a status of curl's, 125 or 137" "status $code" "  stderr: $said" ;;
  esac
}

# kill_at_random PROCESS COUNT goes on until so many kills have met a run under way.
kill_at_random() {
  local n hits=0 began span pause client victims name
  RANDOM=7
  work_succeeds warm run --rm -p ~/p.toml
  began=$(milliseconds)
  paddock run -n box0 -p ~/p.toml -- bash work 0 >~/out0
  span=$(($(milliseconds) - began))

  for ((n = 1; hits < $2; n++)); do
    compare "$n" -le 100
    paddock ls >/dev/null
    timeout 100 paddock run -n "box$n" -p ~/p.toml -- bash work "$n" >~/"out$n" 2>~/"err$n" &
    client=$!
    pause=$((RANDOM % span))
    sleep "${pause}e-3"
    mapfile -t victims < <(processes -x "$1")
    # The span of the pauses shrinks after one that was too long, and grows after one too short.
    if ! kill -0 "$client" 2>/dev/null; then
      span=$((pause + 1))
    elif [ ${#victims[@]} = 0 ]; then
      span=$((span + span / 10 + 1))
    else
      kill -KILL "${victims[@]}" 2>/dev/null || true
      hits=$((hits + 1))
    fi
    ends_explicably "$client" ~/"err$n"
  done

  for ((n--; n >= 0; n--)); do
    nothing_is_lost "$n" ~/"out$n"
  done
  still_serves
  for name in $(paddock ls --json | query '*(r["name"] for r in rows)'); do
    paddock rm -f "$name"
  done
  becomes_bare
}

Faults.TheDaemonIsKilledFiveTimes() {
  kill_at_random paddock-daemon 5
}

# tags: root
Faults.TheLauncherIsKilledFiveTimes() {
  kill_at_random paddock-launch 5
}

Faults.InitIsKilledFiveTimes() {
  kill_at_random paddock-init 5
}

# tags: full
Faults.TheDaemonIsKilledAtRandom() {
  kill_at_random paddock-daemon 20
}

# tags: full
Faults.TheLauncherIsKilledAtRandom() {
  kill_at_random paddock-launch 20
}

# tags: full
Faults.InitIsKilledAtRandom() {
  kill_at_random paddock-init 20
}

# tags: root
Faults.AJailRecordedAsEndedIsClearedAwayAndARunningOneKept() {
  start_box
  paddock run -d -n ended -- sleep 300
  kill_daemon
  in_database "UPDATE sandboxes SET running = 0 WHERE name = 'ended'"
  paddock rm ended
  becomes 1 pgrep -c paddock-init
  same "$(in_box echo alive)" alive
}

mount_a_small_state_folder() {
  mkdir "$PADDOCK_HOME"
  mount -t tmpfs -o "size=16m,mode=700,uid=${OWNER%:*},gid=${OWNER#*:}" none "$PADDOCK_HOME"
}

work_once_the_disk_is_full() {
  touch ready
  until [ -e go ]; do sleep 0.02; done
  # The log of the database is reused, so what it has is filled first.
  for _ in {1..2000}; do
    curl -sf -o /dev/null http://allowed.example/unlogged || break
  done
  bash ask full >model.reply
  curl -s http://allowed.example/full >allowed.reply
  curl -s http://other.example/full
}

Faults.TheDiskFillsUp() {
  arrange mount_a_small_state_folder
  start_box
  work_succeeds 1 exec box

  in_box bash -c "$(script_of work_once_the_disk_is_full)" &
  eventually test -e ready
  exits 1 dd if=/dev/zero of="$PADDOCK_HOME/filler" bs=4k count=5000
  holds "$err" 'No space left'
  touch go
  wait $!
  matches "$(cat model.reply)" 'api.anthropic.com.*disk is full'
  matches "$(cat allowed.reply)" 'allowed.example.*disk is full'
  exits 125 paddock run -p ~/p.toml -- touch ran
  matches "$err" 'disk is full|No space left'
  absent ran
  finds_none grep full "$SCRATCH/requests"

  rm "$PADDOCK_HOME/filler"
  work_succeeds 2 exec box
  holds "$(paddock history box)" tag-1. tag-2.
  still_serves
}

# run_out_of_descriptors SPARE...: with each number of spare descriptors, a start and its requests
# work or name the cause.
run_out_of_descriptors() {
  local daemon spare client failures=0
  start_box
  work_succeeds first exec box
  daemon=$(daemon_status pid)

  for spare in "$@"; do
    prlimit --pid "$daemon" --nofile=$(($(daemon_status descriptors) + spare)):
    paddock run -n "box$spare" -p ~/p.toml -- bash work "$spare" &>~/out &
    client=$!
    # A connection that cannot be accepted waits until there is room.
    for _ in {1..25}; do
      kill -0 "$client" 2>/dev/null || break
      sleep 0.02
    done
    prlimit --pid "$daemon" --nofile="$(ulimit -Hn):"
    if ! wait "$client" || ! grep -q "^turn $spare" ~/out || ! grep -q ^hello ~/out; then
      failures=$((failures + 1))
      matches "with $spare to spare: $(cat ~/out)" '[Tt]oo many (open )?files'
    fi
    nothing_is_lost "$spare" ~/out
    # A start that failed early has left no sandbox.
    attempt paddock rm -f "box$spare"
  done

  compare "$failures" -gt 0
  same "$(daemon_status pid)" "$daemon"
  work_succeeds 1 exec box
  paddock rm -f box
  becomes_bare
  still_serves
}

Faults.DescriptorsRunOutAtAFewPoints() {
  run_out_of_descriptors 2 5 8 12 16 20 25 69
}

# tags: full
Faults.DescriptorsRunOut() {
  run_out_of_descriptors {2..69}
}

# ask_a_garbling_provider COUNT asks twenty at a time, each with a seed of its own for the fault.
ask_a_garbling_provider() {
  for n in $(seq "$1"); do
    {
      ended=0
      ROUTE=/garbled/$n WAIT=3 bash ask "tag-$n." &>"out$n" || ended=$?
      echo "$ended" >"code$n"
    } &
    if ((n % 20 == 0)); then
      curl -s http://other.example/ >/dev/null
      wait
    fi
  done
}

calls_ended() { paddock log box | grep -cE 'llm\.(turn|failed)'; }

# endure_garbled_replies COUNT, a multiple of twenty.
endure_garbled_replies() {
  local daemon history n ended
  start_box
  daemon=$(daemon_status pid)
  in_box bash -c "$(script_of ask_a_garbling_provider)" - "$1"

  history=$(paddock history box)
  for n in $(seq "$1"); do
    ended=$(cat "code$n")
    if grep -qa '^data: {"type": "message_stop"}' "out$n"; then
      holds "$history" "tag-$n."
    elif [ "$ended" = 0 ]; then
      holds "$(cat -v "out$n")" Paddock
    fi
  done

  becomes "$1" calls_ended
  unexplained=$(paddock log --json box |
    query '[r for r in rows if r["kind"] == "llm.failed" and not r["why"]]')
  same "$unexplained" '[]'
  same "$(daemon_status pid)" "$daemon"
  still_serves
}

Faults.TheProviderBreaksTwentyReplies() {
  endure_garbled_replies 20
}

# tags: full
Faults.TheProviderStallsResetsAndGarbles() {
  endure_garbled_replies 80
}

# It makes the file `asked` at the first question, and answers none.
start_a_deaf_name_server() {
  printf '%s\n' 'nameserver 127.0.0.1' 'options timeout:30 attempts:5' >"$SCRATCH/resolv.conf"
  mount --bind "$SCRATCH/resolv.conf" /etc/resolv.conf
  echo 'hosts: files dns' >"$SCRATCH/nsswitch.conf"
  python3 - <<'END' &
import socket, time
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
open("listening", "w")
server.recv(512)
open("asked", "w")
time.sleep(300)
END
  eventually test -e listening
}

# Asks for names that never resolve, keeps 400 requests under way, and writes without pause.
be_greedy() {
  for n in {1..40}; do
    curl -s "http://$n.slow.example/" &
  done
  for _ in 1 2; do
    curl -s -Z --parallel-max 200 'http://api.example/[1-1000000]' >/dev/null &
  done
  yes
}

Faults.AGreedyJailStarvesNoOther() {
  arrange start_a_deaf_name_server
  paddock run -d -n box --allow '*.slow.example' -- bash -c "$(script_of be_greedy)"
  eventually test -e asked
  gets_logged box net.refused

  starts "$(timeout 50 paddock run -p ~/p.toml -- bash work 1)" \
    $'turn 1\nhello from allowed.example\n'
  # All of that was still going on.
  matches "$(paddock ls)" $'\nbox +running'
  never_logged box net.failed
}

first_line_of_work() { in_box bash work "$1" | sed -n 1p; }

Faults.AJailsModelRequestsTakeBoundedMemory() {
  start_box
  cp "$SOURCE/tests/e2e/faults/hoard_requests.py" .
  same_lines "$(in_box python3 hoard_requests.py)" <<'END'
ends of a small reply beside eight: 1
a ninth: 503
END
  holds "$(paddock log box)" 'over 256'
  becomes 'turn 1' first_line_of_work 1
}

# Eight copies of a conversation of 30 MiB fit into a jail's share, however they come to be held.
Faults.AJailsConversationsTakeBoundedMemory() {
  start_box
  cp "$SOURCE/tests/e2e/faults/hoard_conversations.py" .
  same_lines "$(in_box python3 hoard_conversations.py)" <<'END'
a compaction: 200
eight copies: 200
a ninth: 503
a turn beside eight: 503
a compaction beside eight: 503
a compaction beside seven: 200
END
}

# locked_password_manager FOLDER
locked_password_manager() {
  mktemp "$1/waits.XXXXXX" >/dev/null
  until [ -e "$1/unlocked" ]; do sleep 0.05; done
  echo made-up-token-0123456789
}

commands_waiting() { find ~ -maxdepth 1 -name 'waits.*' | wc -l; }

# work_while_six_wait TAG PID...
work_while_six_wait() {
  local client
  becomes 6 commands_waiting
  work_succeeds "$1" exec box
  touch ~/unlocked
  for client in "${@:2}"; do
    wait "$client"
  done
  rm ~/unlocked ~/waits.*
}

use_the_token() { curl -so /dev/null -H "Authorization: $TOKEN" https://api.example/; }

# Six starts wait for a password manager, and then six requests do.
Faults.SecretsCommandsThatHangStarveNoJail() {
  start_box
  script_of locked_password_manager >~/manager
  cat >~/slow.toml <<END
network.allow = ["api.example"]
[credentials.slow]
from = "command:bash $HOME/manager $HOME"
refresh = "1s"
env = "TOKEN"
hosts = ["api.example"]
END
  for n in {1..6}; do
    paddock run -d -n "slow$n" -p ~/slow.toml -- sleep 300 &
    starting+=($!)
  done
  work_while_six_wait 1 "${starting[@]}"

  # By then each token is due for its refresh.
  sleep 2.1
  for n in {1..6}; do
    paddock exec "slow$n" -- bash -c "$(script_of use_the_token)" &
    requesting+=($!)
  done
  work_while_six_wait 2 "${requesting[@]}"
}

Faults.ASandboxThatWasToGoWithItsJailGoesAfterACrashAndAnImportedOneStays() {
  paddock run -n kept -- true
  paddock run -n doomed -- true
  paddock export doomed ~/archive
  paddock import -n imported ~/archive
  kill_daemon
  in_database "UPDATE sandboxes
    SET settings = json_set(settings, '$.remove_on_exit', json('true')) WHERE name != 'kept'"
  same "$(paddock ls --json | query '*sorted(r["name"] for r in rows)')" 'imported kept'
}

# With bash alone, which starts faster than curl.
fetch_a_greeting() {
  exec 3<>/dev/tcp/allowed.example/80
  printf 'GET /unlogged HTTP/1.0\r\nHost: allowed.example\r\n\r\n' >&3
  cat <&3
}

# live_and_die NAME COUNT
live_and_die() {
  local n greet
  greet=$(script_of fetch_a_greeting)
  for ((n = 0; n < $2; n++)); do
    if ((n % 5 == 0)); then
      work_succeeds "$n" run -n "$1" -p ~/p.toml
      paddock rm "$1"
    else
      holds "$(paddock run --rm -p ~/p.toml -- bash -c "$greet")" 'hello from allowed.example'
    fi
  done
}

# soak_round LIFECYCLES has them in four lanes at once.
soak_round() {
  local lane lanes=()
  for lane in 1 2 3 4; do
    live_and_die "box$lane" $(($1 / 4)) &
    lanes+=($!)
  done
  for lane in "${lanes[@]}"; do
    wait "$lane"
  done
  becomes_bare
  nothing_forbidden_left
  : >"$SCRATCH/requests"
}

holdings() {
  echo "daemon: $(daemon_status pid)"
  echo "processes: $(pgrep -c paddock)"
  echo "mounts: $(wc -l </proc/self/mountinfo)"
  echo "the launcher's mounts: $(wc -l <"/proc/$(pgrep paddock-launch)/mountinfo")"
}

# After a removal the daemon rewrites its database, with a copy in memory for the moment. `ls` waits
# for a rewrite that is under way, and two never come close together.
kibibytes_held() {
  for _ in 1 2 3; do
    paddock ls >/dev/null
    awk '/^RssAnon/ { sum += $2 } END { print sum }' \
      "/proc/$(daemon_status pid)/status" "/proc/$(pgrep paddock-launch)/status"
  done | sort -n | sed -n 1p
}

descriptors_beyond() {
  local now
  now=$(daemon_status descriptors) || return
  echo $((now > $1 ? now - $1 : 0))
}

# soak ROUNDS LIFECYCLES. After a first round, which fills the caches, all that the daemon and
# launcher hold stays level.
soak() {
  local round held descriptors before after
  mkdir -p "$PADDOCK_HOME"
  echo 'daemon.idle_exit = "1h"' >"$PADDOCK_HOME/daemon.toml"
  soak_round "$2"
  held=$(holdings)
  descriptors=$(settled daemon_status descriptors)
  before=$(kibibytes_held)

  for ((round = 1; round < $1; round++)); do
    soak_round "$2"
  done
  same "$(holdings)" "$held"
  becomes 0 descriptors_beyond "$descriptors"
  after=$(kibibytes_held)
  figure "$(($1 * $2)) lifecycles: $before KiB after $2, $after KiB at the end"
  compare "$after" -lt $((before + 8192))
  still_serves

  # The search for remains does find those of a jail that is there.
  start_box
  holds "$(remains_of_jails)" paddock-init "$PADDOCK_HOME/sandboxes/"
  if $HAS_CGROUPS; then
    holds "$(remains_of_jails)" /sys/fs/cgroup/
  fi
}

# tags: root
Faults.ATinySoakLeavesNothing() {
  soak 2 12
}

# tags: full
Faults.AShortSoakLeavesNothing() {
  soak 3 40
}

# tags: slow
SlowSoak.TenThousandLifecyclesLeaveNothing() {
  soak 20 500
}

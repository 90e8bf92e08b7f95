# shellcheck shell=bash
# A launch in which strace fails one system call. It is attached to the launcher of the ordinary
# binary, and follows it into the jail. That takes privileges, so these functions are arranged.
# shellcheck source=tests/e2e/prelude.sh
source "$SOURCE/tests/e2e/prelude.sh"
# shellcheck source=tests/e2e/faults/remains.sh
source "$SOURCE/tests/e2e/faults/remains.sh"

IDENTITY_CALLS=(clone unshare setsid setresuid setresgid sethostname pidfd_open pipe2 memfd_create)
NETWORK_CALLS=(socket bind listen sendto)
COPYING_CALLS=(open_tree mount_setattr)
ROOT_CALLS=(mount fsopen fsconfig fsmount move_mount symlinkat pivot_root umount2)
GUARD_CALLS=(capset landlock_create_ruleset landlock_add_rule landlock_restrict_self seccomp)

# A first run starts the launcher.
set_up_LaunchFailure() { paddock run --rm --allow a.example:1234 -- true; }

as_user() {
  setpriv --reuid "${OWNER%:*}" --regid "${OWNER#*:}" --keep-groups --ambient-caps -all "$@"
}

# traced_run HOST STRACE_ARGUMENT... attempts a run that is allowed that host and makes a file.
traced_run() {
  local launcher tracer
  launcher=$(pgrep -o paddock-launch)
  : >"$SCRATCH/attached"
  strace -f -p "$launcher" -o "$SCRATCH/trace" "${@:2}" 2>"$SCRATCH/attached" &
  tracer=$!
  eventually grep -q attached "$SCRATCH/attached"
  attempt as_user paddock run --rm --allow "$1" -- touch ran
  kill "$tracer"
  wait "$tracer" || true
}

# run_failing CALL N [ERROR [HOST]] fails the Nth use of the call.
run_failing() {
  echo "failing use $2 of $1" >&2
  traced_run "${4:-11.0.0.1:1234}" -e "trace=$1" -e "inject=$1:error=${3:-EIO}:when=$2"
}

failure_was_injected() { holds "$(cat "$SCRATCH/trace")" INJECTED; }

command_ran() {
  [ "$code" = 0 ] || wrong_status 'status 0'
  present ran
  rm ran
}

nothing_ran() {
  [ "$code" = 125 ] || wrong_status 'status 125'
  matches "$err" $'(^|\n)paddock: [^\n]*cannot'
  absent ran
}

holdings() {
  local launcher
  launcher=$(pgrep -o paddock-launch)
  ls -d "/proc/$launcher/fd/"*
  processes -P "$launcher"
  remains_of_jails
  as_user curl -sS --unix-socket "$PADDOCK_HOME/paddock.sock" http://paddock/v1/status
  cat /proc/self/mountinfo "/proc/$launcher/mountinfo"
}

holdings_at_rest() {
  becomes_bare
  settled holdings
}

# fail_every_use CALL... fails the Nth use of each, for every N that a launch reaches.
fail_every_use() {
  local at_rest call n
  at_rest=$(holdings_at_rest)
  for call in "$@"; do
    for ((n = 1; n < 500; n++)); do
      run_failing "$call" "$n"
      grep -q INJECTED "$SCRATCH/trace" || break
      nothing_ran
      becomes "$at_rest" holdings
    done
    # The call is used, and with no failure the command does run.
    compare "$n" -gt 1
    command_ran
  done
}

# fail_first_use CALL...
fail_first_use() {
  local at_rest call
  at_rest=$(holdings_at_rest)
  for call in "$@"; do
    run_failing "$call" 1
    failure_was_injected
    nothing_ran
    becomes "$at_rest" holdings
  done
  traced_run 11.0.0.1:1234 -e "trace=$1"
  command_ran
}

# tags: root
LaunchFailure.AtTheFirstUseOfEachCall() {
  arrange fail_first_use "${IDENTITY_CALLS[@]}" "${NETWORK_CALLS[@]}" "${COPYING_CALLS[@]}" \
    "${ROOT_CALLS[@]}" "${GUARD_CALLS[@]}"
}

# tags: full
LaunchFailure.InNamespacesOrIdentity() {
  arrange fail_every_use "${IDENTITY_CALLS[@]}"
}

# tags: full
LaunchFailure.InTheNetwork() {
  arrange fail_every_use "${NETWORK_CALLS[@]}"
}

# tags: full
LaunchFailure.InCopyingMounts() {
  arrange fail_every_use "${COPYING_CALLS[@]}"
}

# tags: full
LaunchFailure.InBuildingTheRoot() {
  arrange fail_every_use "${ROOT_CALLS[@]}"
}

# tags: full
LaunchFailure.InTheLastGuards() {
  arrange fail_every_use "${GUARD_CALLS[@]}"
}

fail_the_socket_for_nat() {
  local n
  # A first, undisturbed start shows which socket is the one for the NAT rule.
  traced_run a.example -e trace=socket
  command_ran
  n=$(awk '/socket\(/ { n[$1]++ } /NETLINK_NETFILTER/ { print n[$1]; exit }' "$SCRATCH/trace")
  compare "$n" -ge 1

  run_failing socket "$n" EPROTONOSUPPORT a.example
  failure_was_injected
  command_ran

  run_failing socket "$n" EPROTONOSUPPORT a.example:1234
  nothing_ran
  run_failing socket "$n" EIO a.example
  nothing_ran
}

LaunchFailure.OnlyAMissingNatThatNoRuleNeedsIsTolerated() {
  arrange fail_the_socket_for_nat
}

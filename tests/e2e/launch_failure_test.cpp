#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

// strace fails the Nth use of one system call, for every N that a launch reaches. It is attached to
// the launcher of the ordinary binary, and follows it into the jail.
class LaunchFailure : public EndToEnd {
 protected:
  static void fail_each(const std::string& calls) {
    ok("paddock run --rm --allow a.example:1234 -- true");
    arrange("calls='" + calls + "'\n" + R"sh(
      as_user() { setpriv --reuid $(stat -c %u .) --regid $(stat -c %g .) --keep-groups --ambient-caps -all "$@"; }
      launcher=$(pgrep paddock-launch)
      remains() {
        ls /proc/$launcher/fd; pgrep -P $launcher || true; ls $PADDOCK_HOME/sandboxes
        find /sys/fs/cgroup -path "*/${SCRATCH##*/}/*" -type d 2>/dev/null || true
        cat /proc/self/mountinfo /proc/$launcher/mountinfo
        as_user curl -sS --unix-socket $PADDOCK_HOME/paddock.sock http://p/v1/status
      }
      sleep 0.2; clean=$(remains)
      is_clean() { [[ $(remains) == "$clean" ]]; }
      for call in $calls; do
        for ((n = 1; n < 500; n++)); do
          : > $SCRATCH/attached
          strace -f -p $launcher -o $SCRATCH/trace -e trace=$call -e inject=$call:error=EIO:when=$n 2>$SCRATCH/attached &
          eventually grep -q attached $SCRATCH/attached
          code=$(code_of as_user paddock run --allow 11.0.0.1:1234 --rm -- touch ran 2>$SCRATCH/said)
          kill $!; wait $! || true
          grep -q INJECTED $SCRATCH/trace || break
          if [[ $code != 125 || -e ran ]] || ! grep -q '^paddock: .*cannot' $SCRATCH/said; then
            echo "$call $n: exit code $code"; cat $SCRATCH/said; grep INJECTED $SCRATCH/trace; false
          fi
          eventually is_clean
        done
        # The call is used, and with no failure the command does run.
        [[ $n -gt 1 && $code == 0 ]] || { echo "$call: $n rounds, exit code $code"; false; }
        rm ran
      done)sh");
  }
};

TEST_F(LaunchFailure, InNamespacesOrIdentity) {
  fail_each("clone unshare setsid setresuid setresgid sethostname pidfd_open pipe2 memfd_create");
}

TEST_F(LaunchFailure, InTheNetwork) {
  fail_each("socket bind listen sendto");
}

// A first, undisturbed start shows which socket is the one for the NAT rule.
TEST_F(LaunchFailure, OnlyAMissingNatThatNoRuleNeedsIsTolerated) {
  ok("paddock run --rm -- true");
  arrange(R"sh(
    as_user() { setpriv --reuid $(stat -c %u .) --regid $(stat -c %g .) --keep-groups --ambient-caps -all "$@"; }
    code_with() {
      : > $SCRATCH/attached
      strace -f -p $(pgrep paddock-launch) -o $SCRATCH/trace -e trace=socket $1 2>$SCRATCH/attached &
      eventually grep -q attached $SCRATCH/attached
      code_of as_user paddock run --rm --allow $2 -- true
      kill $!; wait $! || true
    }
    [[ $(code_with '' a.example) == 0 ]]
    n=$(awk '/socket\(/ { n[$1]++ } /NETLINK_NETFILTER/ { print n[$1]; exit }' $SCRATCH/trace)
    [[ -n $n ]]
    [[ $(code_with "-e inject=socket:error=EPROTONOSUPPORT:when=$n" a.example) == 0 ]]
    grep -q INJECTED $SCRATCH/trace
    [[ $(code_with "-e inject=socket:error=EPROTONOSUPPORT:when=$n" a.example:1234) == 125 ]]
    [[ $(code_with "-e inject=socket:error=EIO:when=$n" a.example) == 125 ]])sh");
}

TEST_F(LaunchFailure, InCopyingMounts) {
  fail_each("open_tree mount_setattr");
}

TEST_F(LaunchFailure, InBuildingTheRoot) {
  fail_each("mount fsopen fsconfig fsmount move_mount symlinkat pivot_root umount2");
}

TEST_F(LaunchFailure, InTheLastGuards) {
  fail_each("capset landlock_create_ruleset landlock_add_rule landlock_restrict_self seccomp");
}

}  // namespace
}  // namespace paddock::e2e

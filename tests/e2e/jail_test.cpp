#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

using Jail = EndToEnd;

TEST_F(Jail, HasEveryNamespaceOfItsOwn) {
  ok(R"sh(
    for kind in user mnt pid net ipc uts cgroup; do
      inside=$(paddock run -- readlink /proc/self/ns/$kind)
      [[ $inside == $kind:* && $inside != $(readlink /proc/self/ns/$kind) ]]
    done)sh");
  EXPECT_EQ(ok("paddock run -n box -- uname -n"), "box\n");
  EXPECT_EQ(jailed("cat /proc/1/comm; echo /proc/[0-9]*").out, "paddock-init\n/proc/1 /proc/2\n");
}

TEST_F(Jail, HasNoPrivilege) {
  const std::string status = ok("paddock run -- cat /proc/self/status");
  for (const char* set : {"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"}) {
    EXPECT_THAT(status, HasSubstr(std::string(set) + ":\t0000000000000000"));
  }
  EXPECT_THAT(status, AllOf(HasSubstr("NoNewPrivs:\t1"), HasSubstr("Seccomp:\t2")));
  EXPECT_THAT(status, AllOf(HasSubstr("SigBlk:\t0000000000000000"),
                            HasSubstr("SigIgn:\t0000000000000000")));
  EXPECT_THAT(ok("paddock run -- cat /proc/1/status"), HasSubstr("CapEff:\t0000000000000000"));
  ok(R"sh(
    read -r inside outside count < <(paddock run -- cat /proc/self/uid_map)
    [[ $inside != 0 && $outside != 0 && $count == 1 ]]
    fails paddock run -- cat /proc/1/environ
    paddock run -- cat /proc/self/environ >/dev/null)sh");
}

TEST_F(Jail, StartedByRootHasAHostUidOfItsOwn) {
  const std::string distinct = ok(R"sh(
    paddock run -d -n a -- sleep 60 >/dev/null
    paddock run -d -n b -- sleep 60 >/dev/null
    for name in a b; do paddock exec $name -- cat /proc/self/uid_map; done | sort -u | wc -l)sh");
  EXPECT_EQ(distinct, world().as_root ? "2\n" : "1\n");
}

TEST_F(Jail, WritesTheProjectAsItsOwnerAndNothingElse) {
  ok(R"sh(
    echo before > old; chmod 600 old; umask 027
    paddock run -- sh -ec 'cat old > new; mkdir -p a/b; mv old a/b/; pwd > where; git status -s'
    [[ $(cat new) == before && $(cat where) == "$PWD" && -f a/b/old ]]
    [[ $(stat -c %u:%g:%a new) == $(id -u):$(id -g):640 ]])sh");
  for (const char* path : {"/usr/x", "/etc/x", "/x", "/dev/x", "/proc/sys/kernel/hostname"}) {
    EXPECT_THAT(jailed(std::string("echo > ") + path).err, HasSubstr("Read-only file system"))
        << path;
  }
  EXPECT_EQ(jailed("for d in /tmp /var/tmp /dev/shm ~; do echo > $d/mine || exit; done").code, 0);
  ok("for d in /dev/shm ~; do [ ! -e $d/mine ]; done");
}

TEST_F(Jail, SeesNoFileOutsideTheProject) {
  ok("mkdir ~/.ssh ~/other; echo secret | tee ~/.ssh/id ~/other/file $SCRATCH/beside inside; "
     "ln -s ~/.ssh/id link");
  EXPECT_EQ(jailed("cat inside").out, "secret\n");
  for (const char* path : {"~/.ssh/id", "../other/file", "../../beside", "link", "/etc/shadow",
                           "/proc/self/root/$HOME/.ssh/id", "../../state/paddock.db"}) {
    EXPECT_THAT(jailed(std::string("cat ") + path).err, HasSubstr("No such file")) << path;
  }
  EXPECT_EQ(jailed("ls /dev | xargs").out,
            "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
}

TEST_F(Jail, ShowsWhatTheProfileNames) {
  ok(R"sh(
    mkdir ~/docs ~/out; echo text > ~/docs/file
    printf '[files]\nread = ["~/docs", "~/absent"]\nwrite = ["~/out"]\n' > ~/p.toml)sh");
  const Outcome outcome = jailed("cp ~/docs/file ~/out; echo > ~/docs/file", "-p ~/p.toml");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("Read-only file system"), HasSubstr("left out of the jail")));
  EXPECT_EQ(ok("cat ~/out/file ~/docs/file"), "text\ntext\n");
}

TEST_F(Jail, KeepsASubmountOfAReadOnlyFolderReadOnly) {
  ok(R"sh(mkdir -p ~/docs/inner ~/real; echo text > ~/real/file
          printf '[files]\nread = ["~/docs"]\n' > ~/p.toml)sh");
  arrange("mount --bind ~/real ~/docs/inner");
  const Outcome outcome = jailed("cat ~/docs/inner/file; echo > ~/docs/inner/file", "-p ~/p.toml");
  EXPECT_EQ(outcome.out, "text\n");
  EXPECT_THAT(outcome.err, HasSubstr("Read-only file system"));
}

TEST_F(Jail, FollowsNoLinkThatTheAgentPlanted) {
  ok(R"sh(
    mkdir -p ~/.ssh ~/tools/x; echo secret > ~/.ssh/id
    printf '[files]\nread = ["data", "~/tools/x"]\n' > ~/p.toml
    paddock run -n box -p ~/p.toml -- sh -c 'mv ~/tools ~/moved && ln -s /usr ~/tools'
    paddock resume box -- test -d ~/tools/x
    paddock resume box -- sh -c 'ln -s ~/.ssh data')sh");
  const Outcome outcome = sh("paddock resume box -- cat data/id");
  EXPECT_EQ(outcome.code, 125);
  EXPECT_THAT(outcome.err, HasSubstr("is a link that the agent can change"));
}

TEST_F(Jail, RefusesAProjectThatHoldsTooMuch) {
  EXPECT_THAT(sh("cd ~ && paddock run -- true").err, HasSubstr("too much to give an agent"));
  EXPECT_THAT(sh("cd / && paddock run -- true").err, HasSubstr("too much to give an agent"));
  EXPECT_THAT(sh("PADDOCK_HOME=$PWD/state paddock run -- true").err,
              HasSubstr("expose Paddock's state"));
  EXPECT_EQ(
      sh("mkdir -p sub/deep && cd sub/deep && paddock run -- git rev-parse --show-prefix").out,
      "sub/deep/\n");
}

TEST_F(Jail, BuildsItsEnvironmentFromNothing) {
  const std::string environment = ok("LEAK=1 SSH_AUTH_SOCK=/x TERM=vt100 paddock run -- env");
  EXPECT_THAT(environment, AllOf(HasSubstr("TERM=vt100\n"), HasSubstr("HTTPS_PROXY=")));
  for (const char* name : {"LEAK", "SSH_AUTH_SOCK", "PADDOCK_HOME", "KEY="}) {
    EXPECT_THAT(environment, Not(HasSubstr(name)));
  }
  EXPECT_EQ(ok("paddock run -- ls /proc/self/fd 7</dev/null | xargs"), "0 1 2 3\n");
}

TEST_F(Jail, FiltersSystemCalls) {
  const std::string expected =
      "fork ok\nclone-user EPERM\nclone3 ENOSYS\nunshare-files ok\nunshare-user EPERM\n"
      "io_uring ENOSYS\nkeyctl EPERM\nopenat2 ENOSYS\nsocket-inet ok\nsocket-route ok\n"
      "socket-uevent EAFNOSUPPORT\nsocket-vsock EAFNOSUPPORT\nsocket-packet EAFNOSUPPORT\n"
      "ioctl-size ENOTTY\nioctl-inject EPERM\nioctl-inject-wide EPERM\nchmod-plain ok\n"
      "chmod-setuid EPERM\ncreate-setgid EPERM\nmknod-setuid EPERM\n";
  EXPECT_EQ(ok("paddock run -- probe $(cut -d' ' -f1 <<<'" + expected + "')"), expected);
  // Outside, the same calls get past: it is the filter that stops them.
  EXPECT_EQ(ok("probe clone3 ioctl-inject chmod-setuid socket-uevent"),
            "clone3 EINVAL\nioctl-inject ENOTTY\nchmod-setuid ok\nsocket-uevent ok\n");
#ifdef __x86_64__
  EXPECT_EQ(sh("paddock run -- probe x32").code, 128 + 31);
#endif
}

TEST_F(Jail, IsUnderLandlockToo) {
  const std::string abi = ok(R"sh(paddock run -n box -- true; paddock log --json box |
      query "[row['landlock'] for row in rows if row['kind'] == 'jail.started'][0]")sh");
  if (abi == "0\n") GTEST_SKIP() << "this kernel has no Landlock";
  // The mounts refuse all that Landlock does, so its layer is counted: a process may have 16.
  const std::string count_layers = R"sh(python3 -c '
import ctypes, struct
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
print(sum(libc.syscall(446, libc.syscall(444, struct.pack("Q", 1 << 11), 8, 0), 0) == 0 for _ in range(99)))')sh";
  EXPECT_EQ(std::stoi(ok("paddock run -- " + count_layers)), std::stoi(ok(count_layers)) - 1);
}

TEST_F(Jail, ReapsOrphansAndEndsWithItsCommand) {
  EXPECT_EQ(jailed("pid=$(sleep 0.01 >/dev/null & echo $!); "
                   "for i in $(seq 3000); do [ -e /proc/$pid ] || exit 7; sleep 0.01; done")
                .code,
            7);
  ok("paddock run -- sh -c 'setsid sleep 1234 & nohup sleep 1234 &'; fails pgrep -f '^sleep 1234'");
  EXPECT_EQ(jailed("kill -KILL 1; kill -TERM 1; kill -STOP 1; echo alive").out, "alive\n");
}

TEST_F(Jail, EndsAtItsTimeLimit) {
  ok(R"sh(printf '[limits]\ntime = "300ms"\n' > ~/short.toml; printf '[limits]\ntime = "1h"\n' > ~/long.toml)sh");
  const Outcome outcome = jailed("trap '' TERM; sleep 60", "-p ~/short.toml");
  EXPECT_EQ(outcome.code, 124);
  EXPECT_THAT(outcome.err, HasSubstr("limits.time"));
  EXPECT_EQ(jailed("sleep 0.4", "-p ~/long.toml").code, 0);
}

}  // namespace
}  // namespace paddock::e2e

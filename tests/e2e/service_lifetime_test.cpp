#include "e2e/service.h"

namespace paddock::e2e {
namespace {

const std::string kit = R"sh(cd $SCRATCH
  status() { setpriv --reuid 5001 curl -s --unix-socket run/daemon/paddock.sock http://x/v1/status | query "rows[0]$1"; }
  restart() { local pid=$(status "['pid']"); kill -KILL $pid; eventually is_gone $pid; start_daemon; }
  spares() { [ "$(status "['pool']['$1']")" = $2 ]; }
  warmth() { as $1 log --json $2 | query "*(r['warm'] for r in rows if r['kind'] == 'jail.started')"; }
  state() { [ "$(as 5001 ls --json | query "rows[0]['state'], rows[0]['asleep']")" = "$1" ]; }
  )sh";

TEST_F(Service, ThePoolHandsOutEachJailOnceWithItsSnapshot) {
  EXPECT_EQ(run(kit + R"sh(printf 'files.snapshot = "app"\nlimits.time = "2s"' > etc/offline.toml
    printf '[snapshots.app]\nsetup = "echo built > f"\n[pool]\noffline = 2\n' >> etc/daemon.toml; restart
    eventually spares offline 2; sleep 2; printf '[user]\nname = Mine' > user5001/.gitconfig; mkdir user5001/project/.git
    as 5001 run -n a -p offline -- sh -c 'cat f; git config user.name; echo a > f; touch /tmp/a ~/a'; warmth 5001 a
    as 5002 run -n b -p offline -- sh -c 'cat f; ls /tmp ~ | grep -c a$ || true'; warmth 5002 b
    as 5001 resume a -- cat f; warmth 5001 a; eventually spares offline 2
    restart; eventually spares offline 2; ls state/sandboxes | wc -l; as 5001 resume a)sh"),
            "built\nMine\nTrue\nbuilt\n0\nTrue\na\nTrue False\n4\na\n");
  EXPECT_THAT(refusal("as 5001 snapshot rm app"), HasSubstr("operator"));
  run("as 5001 snapshot build app");
}

TEST_F(Service, ASpareOfAnOldProfileIsNotUsed) {
  EXPECT_EQ(
      run(kit +
          R"sh(printf '[pool]\nagent = 1\n' >> etc/daemon.toml; restart; eventually spares agent 1
    as 5001 run -n a -- true; warmth 5001 a; eventually spares agent 1; old=$(ls state/pool)
    echo 'files.read = ["/opt"]' >> etc/agent.toml; kill -HUP $(status "['pid']")
    eventually test ! -e state/sandboxes/$old; eventually spares agent 1; as 5001 run -n b -- ls -d /opt; warmth 5001 b)sh"),
      "True False\n/opt\nTrue False\n");
}

TEST_F(Service, AnIdleSandboxSleepsAndWakesOnDemand) {
  EXPECT_EQ(run(kit + R"sh(echo 'limits.idle = "2s"' > etc/offline.toml; restart
    as 5001 run -d -n a -p offline -- sh -c 'echo ran >> log; sleep 200' >/dev/null; eventually state 'stopped True'
    as 5001 exec a -- cat log > one & as 5001 exec a -- cat log; wait $!; cat one
    as 5001 resume -d a >/dev/null; eventually state 'stopped True'; as 5001 cp a:log .; wc -l < user5001/project/log
    eventually state 'stopped True'; as 5001 stop a; state 'stopped False')sh"),
            "ran\nran\n2\n");
  EXPECT_THAT(refusal("as 5001 exec a -- true"), HasSubstr("not running"));
}

TEST_F(Service, ACallerAppliesACopysChangesWithItsOwnRights) {
  EXPECT_EQ(
      run(R"sh(as 5001 run -n a -- sh -c 'echo agent >> mine'; as 5001 apply a; stat -c %u $SCRATCH/user5001/project/mine)sh"),
      "modified mine\n5001\n");
  EXPECT_THAT(refusal("as 5002 diff a"), HasSubstr("no sandbox"));
}

TEST_F(Service, ARootBuildBelongsToTheDaemonAfterwards) {
  EXPECT_EQ(
      run(kit +
          R"sh(source $SOURCE/tests/e2e/tools/image.sh; small_root tree cat chown mkdir tar; tar -cf etc/root.tar -C tree .
    printf '[snapshots.app]\nfrom = "root.tar"\nroot = true\nsetup = "mkdir -m 700 /opt; echo in > /opt/f; chown -R 7 /opt"\n' >> etc/daemon.toml
    echo 'files.snapshot = "app"' > etc/offline.toml; restart; as 5001 snapshot build app
    as 5001 run -p offline -- cat /opt/f; find state/snapshots ! -user daemon; as 5003 snapshot ls 2>/dev/null || true)sh"),
      "in\n");
}

}  // namespace
}  // namespace paddock::e2e

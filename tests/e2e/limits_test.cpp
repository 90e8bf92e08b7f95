#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Limits : public EndToEnd {
 protected:
  // Runs the script under the limit, while a neighbouring jail is asked again and again.
  static Outcome limited(const std::string& limit, const std::string& script) {
    ok("echo 'limits." + limit + "' > ~/p.toml");
    return sh("cat > ~/script <<'END'\n" + script + R"sh(
END
      paddock run -d -n neighbour -- sleep 200 >/dev/null 2>&1
      paddock run --rm -p ~/p.toml -- bash -c "$(cat ~/script)" & run=$!
      while kill -0 $run 2>/dev/null; do paddock exec neighbour -- true || exit 99; sleep 0.05; done
      paddock rm -f neighbour; wait $run)sh");
  }

  // Where there are no cgroups, the promise to test is the refusal.
  static bool is_enforced(const std::string& limit) {
    if (world().has_cgroups) return true;
    const Outcome outcome = limited(limit, "touch ran");
    EXPECT_EQ(outcome.code, 125);
    EXPECT_THAT(outcome.err,
                HasSubstr("cannot enforce limits." + limit.substr(0, limit.find(' '))));
    ok("[ ! -e ran ]");
    return false;
  }
};

TEST_F(Limits, AMemoryHogIsKilled) {
  if (!is_enforced("memory = \"100M\"")) return;
  const Outcome hog = limited("memory = \"100M\"", "python3 -c 'b\"x\" * (400 << 20)'");
  EXPECT_EQ(hog.code, 137);
  EXPECT_THAT(hog.err, HasSubstr("limits.memory (100 MiB) was reached"));
  EXPECT_EQ(limited("memory = \"100M\"", "python3 -c 'b\"x\" * (40 << 20)'").code, 0);
}

TEST_F(Limits, AForkBombIsEnded) {
  if (!is_enforced("pids = 30")) return;
  const Outcome bomb = limited("pids = 30", R"sh(ulimit -u 500; exec python3 -c '
import os, time
for _ in range(6000):
    try:
        os.fork()
    except OSError:
        time.sleep(0.01)')sh");
  EXPECT_EQ(bomb.code, 137);
  EXPECT_THAT(bomb.err, HasSubstr("limits.pids (30) was reached: the jail kept at it"));
  const Outcome modest = limited("pids = 30", "for i in $(seq 29); do sleep 0.3 & done; wait");
  EXPECT_EQ(modest.code, 0);
  EXPECT_EQ(modest.err, "");
}

TEST_F(Limits, CpuIsThrottledBeneathTheLaunchersOwnCgroup) {
  if (!is_enforced("cpus = 0.1")) return;
  ok(R"sh(
    echo 'limits.cpus = 0.1' > ~/p.toml
    paddock run -d -n box -p ~/p.toml -- timeout 60 sh -c 'while :; do :; done'
    group() { sed -nE 's/^[0-9]+:cpu(,cpuacct)?://p' /proc/$(pgrep $1)/cgroup; }
    jail=$(group paddock-init); [[ $(dirname $jail) == $(group paddock-launch) ]]
    [[ $(cat /sys/fs/cgroup/cpu$jail/cpu.cfs_quota_us) == 10000 ]]
    eventually grep -q 'nr_throttled [1-9]' /sys/fs/cgroup/cpu$jail/cpu.stat
    paddock stop -f box; [ ! -e /sys/fs/cgroup/cpu$jail ])sh");
}

TEST_F(Limits, DefaultsAreEnforcedOrReported) {
  const Outcome first = sh("paddock run -n box -- true");
  const std::string unenforced = ok("paddock log box | grep -o 'unenforced=.*'");
  EXPECT_EQ(unenforced, world().has_cgroups ? "unenforced=[]\n"
                                            : "unenforced=[\"limits.memory\",\"limits.pids\"]\n");
  EXPECT_EQ(first.err.starts_with("paddock: the defaults of limits.memory and limits.pids"),
            !world().has_cgroups);
}

TEST_F(Limits, ADiskFillerIsEnded) {
  // The user's own files do not count.
  ok("head -c 30M /dev/zero > before");
  for (const std::string folder : {".", "~", "/tmp"}) {
    const Outcome filler =
        limited("disk = \"20M\"", "for i in $(seq 300); do head -c 1M /dev/zero > " + folder +
                                      "/fill.$i; sleep 0.01; done 2>/dev/null; sleep 60");
    EXPECT_EQ(filler.code, 137) << folder;
    EXPECT_THAT(filler.err, HasSubstr("limits.disk (20 MiB) was reached"));
    ok("rm -f fill.*");
  }
  EXPECT_THAT(limited("disk = \"20M\"", "head -c 200M /dev/zero > big").err,
              HasSubstr("limits.disk"));
  EXPECT_EQ(ok("stat -c %s big; rm big"), "20971520\n");
  const Outcome modest = limited("disk = \"20M\"", "head -c 15M /dev/zero > fits; sleep 0.6");
  EXPECT_EQ(modest.code, 0);
  EXPECT_EQ(modest.err, "");
}

TEST_F(Limits, FilesInALockedFolderCountAndAFullCacheLocksNobodyOut) {
  const std::string fill =
      "for i in 1 2 3; do mkdir $i; exec 3>$i/f; chmod 0 $i; head -c 4M /dev/zero >&3; done; sleep "
      "60";
  EXPECT_THAT(limited("disk = \"10M\"", fill).err, HasSubstr("limits.disk"));
  EXPECT_EQ(ok("stat -c %a 1"), "0\n");
  const std::string cached = "disk = \"10M\"\nfiles.cache = [\"~/c\"]";
  EXPECT_EQ(limited(cached, "head -c 6M /dev/zero | tee ~/c/a > ~/c/b; sleep 60").code, 137);
  EXPECT_EQ(limited(cached, "sleep 0.6").code, 0);
}

TEST_F(Limits, InputThatIsNotReadDoesNotPileUp) {
  EXPECT_THAT(ok(R"sh(
    paddock run -d -n box -- sleep 60; head -c 1M /dev/zero > piece
    for i in $(seq 12); do
      api /v1/sandboxes/box/processes/1/input -m 0.5 --data-binary @piece || true
    done)sh"),
              HasSubstr("has not read its earlier input"));
}

TEST_F(Limits, AnOutputFloodIsEnded) {
  const Outcome flood = limited("output = \"1M\"", "timeout 60 yes; sleep 60");
  EXPECT_EQ(flood.code, 137);
  EXPECT_EQ(flood.out.size(), 1U << 20U);
  EXPECT_THAT(flood.err, HasSubstr("limits.output (1 MiB) was reached"));
  EXPECT_EQ(limited("output = \"1M\"", "head -c 1M /dev/zero; sleep 0.2").code, 0);
}

TEST_F(Limits, AFloodThatNobodyReadsTakesNoMemoryAndAStoppedOnlookerHoldsNothingUp) {
  ok(R"sh(
    paddock run -d -n box -- sh -c 'echo ready; until [ -e go ]; do sleep 0.02; done; head -c 500M /dev/zero; touch flooded; sleep 60'
    paddock attach box > seen & eventually grep -q ready seen; kill -STOP $!
    touch go; eventually test -e flooded)sh");
  if (world().as_root) {
    ok("for log in $(find /proc/$(pgrep paddock-init)/fd -lname '/memfd:*'); do (( $(stat -Lc %b "
       "$log) < 8192 )); done; [[ $log ]]");
  }
}

TEST_F(Limits, AnIdleJailIsEndedAndABusyOneIsNot) {
  const Outcome idle = limited("idle = \"500ms\"", "sleep 60");
  EXPECT_EQ(idle.code, 124);
  EXPECT_THAT(idle.err, HasSubstr("limits.idle"));
  EXPECT_EQ(limited("idle = \"3s\"", "for i in $(seq 40); do echo; sleep 0.1; done").code, 0);
  EXPECT_EQ(limited("idle = \"3s\"", "timeout 4 sh -c 'while :; do :; done'; true").code, 0);
}

TEST_F(Limits, DoctorReportsEachLayerAndTheFixForWhatIsMissing) {
  const std::string report = ok("paddock doctor");
  for (const std::string layer :
       {"namespaces", "files", "privileges", "seccomp", "network", "other ports"}) {
    EXPECT_THAT(report, HasSubstr("ok       " + layer));
  }
  EXPECT_THAT(report,
              HasSubstr(world().has_cgroups ? "ok       limits.memory" : "MISSING  limits.memory"));
  EXPECT_EQ(report.find("fix: ") == std::string::npos, world().has_cgroups);
  EXPECT_EQ(ok("paddock ls --json"), "");
}

TEST_F(Limits, DoctorRecognisesAppArmorsRestriction) {
  // The restriction is imitated: its sysctl appears, and mounts over /proc make a jail fail.
  ok("mkdir ~/kernel; echo 1 > ~/kernel/apparmor_restrict_unprivileged_userns; echo 65534 > "
     "~/kernel/overflowuid");
  arrange("mount --bind ~/kernel /proc/sys/kernel");
  const Outcome outcome = sh("paddock doctor");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("MISSING  jail"));
  if (!world().as_root) {
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("/bin/paddock\" flags=(unconfined) { userns, }"),
                                   HasSubstr("apparmor_parser")));
  }
}

}  // namespace
}  // namespace paddock::e2e

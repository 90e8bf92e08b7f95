#include <fmt/core.h>
#include <unistd.h>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

const std::string kit =
    R"sh(source $SOURCE/tests/e2e/tools/host.sh; source $SOURCE/tests/e2e/tools/image.sh
  define() { mkdir -p -m 700 $PADDOCK_HOME; printf '%s\n' '[snapshots.base]' "$@" > $PADDOCK_HOME/daemon.toml; }
  echo 'files.snapshot = "base"' > ~/p.toml
  within() { paddock run --rm -q -p ~/p.toml -- sh -c "$1"; }
  builds() { [ "$(ls -d $PADDOCK_HOME/snapshots/base/*/ 2>/dev/null | wc -l)" = $1 ]; }
  )sh";

class Snapshots : public EndToEnd {
 protected:
  static std::string run(const std::string& script) { return ok(kit + script); }
};

TEST_F(Snapshots, TheSetUpIsPaidOnceUnderItsOwnProfile) {
  start_upstream();
  EXPECT_EQ(run(R"sh(echo 'network.allow = ["allowed.example"]' > ~/build.toml; touch mine
    define "profile = '$HOME/build.toml'" "setup = '''mkdir node_modules; curl -sS https://allowed.example/ > node_modules/dep
      echo 1 > source; ! curl -fs https://other.example/ && echo kept > ~/note'''"
    code_of within true; paddock snapshot build base
    within 'cat node_modules/dep ~/note; ls; rm -r node_modules ~/note; curl -fs https://allowed.example/ || echo refused'
    paddock run -n box -p ~/p.toml -- mv source moved; paddock fork box fork; paddock resume fork -- sh -c 'echo * */* ~/note'  | sed "s#$HOME#~#"
    upstream_saw 'len(rows)'; paddock ls --json | wc -l; paddock snapshot rm base; builds 0; code_of within true)sh"),
            "125\nhello from allowed.example\nkept\nnode_modules\nsource\nrefused\n"
            "moved node_modules node_modules/dep ~/note\n1\n2\n125\n");
}

TEST_F(Snapshots, ATarballsTreeTakesTheHostsPlaceWithoutSetuidOrPipes) {
  EXPECT_EQ(
      run(R"sh(small_root ~/tree cat ls; cd ~/tree; echo image > etc/mark; chmod 4755 bin/cat; mkfifo etc/pipe
    tar -czf ~/root.tgz . -C / dev/null; cd ~/project; echo mine > f
    define "from = '$HOME/root.tgz'" "setup = 'cat /etc/mark > ~/seen'"; paddock snapshot build base
    within 'cat /etc/mark ~/seen f; ls /bin /usr/bin; echo x > /etc/mark || echo read-only'
    find $PADDOCK_HOME/snapshots -perm /6000 -o -type p -o -type c)sh"),
      "image\nimage\nmine\n/bin:\ncat\nls\nsh\n\n/usr/bin:\nread-only\n");
}

TEST_F(Snapshots, AnImagesLayersAreCheckedAndMergedWithinTheTree) {
  EXPECT_EQ(
      run(R"sh(cd; small_root one ls; mkdir -p outside one/opt/{old,kept} two/opt/{old,kept,link}; touch outside/f
    touch one/opt/{old/a,kept/b,kept/c} two/opt/{old/.wh..wh..opq,old/d,kept/.wh.b,link/.wh.f,link/g}; ln -s ~/outside one/opt/link
    oci_layout image v1 one two; cd project
    define "from = '$HOME/image'" "tag = 'v2'"; paddock snapshot build base 2>&1 | grep -o 'set .*' || true
    define "from = '$HOME/image'" "tag = 'v1'"; paddock snapshot build base
    within 'echo $FROM_IMAGE $(ls -A /opt/*)'; ls ~/outside
    echo >> "$(ls -S ~/image/blobs/sha256/* | head -1)"; paddock snapshot build base 2>&1 | grep -o 'damaged\|last good build' || true)sh"),
      "set `tag` to one of: v1\nyes /opt/kept: c /opt/link: g /opt/old: d\nf\ndamaged\nlast good "
      "build\n");
}

TEST_F(Snapshots, AScheduleRebuildsWhileJailsKeepTheirsAndAFailureKeepsTheLastGood) {
  EXPECT_EQ(
      run(R"sh(small_root ~/tree cat sleep; pack() { echo $1 > ~/tree/etc/mark; tar -cf ~/new -C ~/tree .; mv ~/new ~/root.tar; }
    pack 1; define "from = '$HOME/root.tar'" "every = '2s'" "setup = '[ \$(cat /etc/mark) != bad ]'"
    paddock snapshot build base; paddock run -d -n old -p ~/p.toml -- sleep 200 >/dev/null
    sees() { [ "$(within 'cat /etc/mark')" = $1 ]; }; has_failed() { paddock snapshot ls | grep -q 'ended with 1'; }
    pack 2; eventually sees 2; pack bad; eventually has_failed; sees 2
    define "from = '$HOME/root.tar'"; kill_daemon; paddock ls >/dev/null; eventually builds 2
    paddock exec old -- cat /etc/mark; paddock stop old; eventually builds 1; paddock resume old -- cat /etc/mark)sh"),
      "1\n2\n");
}

TEST_F(Snapshots, AKilledDaemonLeavesNoHalfOfABuild) {
  EXPECT_EQ(
      run(R"sh(define "setup = 'touch ~/begun; sleep 200'"; paddock snapshot build base 2>/dev/null &
    begun() { ls $PADDOCK_HOME/snapshots/base/*/home/begun >/dev/null 2>&1; }; eventually begun; kill_daemon; wait $! || true
    paddock ls --json | wc -l; eventually builds 0; code_of within true)sh"),
      "0\n125\n");
}

TEST_F(Snapshots, RootNeedsARangeOfIdsAndLeavesNothingOfItsOwn) {
  run(R"sh(small_root ~/tree cat chmod chown id mknod mount stat; tar -cf ~/root.tar -C ~/tree .
    define "from = '$HOME/root.tar'" 'root = true' "setup = '''id -u > /etc/who; chown 42:42 /etc/who; stat -c %u /etc/who
      chmod 4755 /bin/id; stat -c %a /bin/id; chmod 0 /etc/who; chmod g+s /etc
      if mknod /etc/disk b 8 0 || mount -t tmpfs none /tmp || echo 1 > /proc/sys/kernel/hostname; then exit 1; fi 2>/dev/null'''")sh");
  if (!world().as_root) {
    if (geteuid() != 0) GTEST_SKIP() << "only root can grant a range of ids";
    arrange("cd $SCRATCH; touch ranges; for f in uid gid; do mount --bind ranges /etc/sub$f; done");
    EXPECT_THAT(sh("paddock snapshot build base").err,
                HasSubstr("With one id only unprivileged set-up can work"));
    arrange(fmt::format(R"sh(cd $SCRATCH; echo tester:3000000:65536 > ranges
      (cat /etc/passwd; echo tester:x:{}:{}::/:/bin/sh) > passwd; mount --bind passwd /etc/passwd)sh",
                        world().uid, world().gid));
  }
  EXPECT_EQ(run(R"sh(paddock snapshot build base; within 'cat /etc/who; [ $(id -u) != 0 ]'
    find $PADDOCK_HOME/snapshots -perm /6000 -o ! -uid $(id -u))sh"),
            "42\n4755\n0\n");
}

TEST_F(Snapshots, AMistakeInItsDefinitionIsNamed) {
  run("define 'steup = \"true\"'");
  EXPECT_THAT(sh("paddock snapshot build base").err, HasSubstr("setup"));
  run("define 'from = \"/no/such.tar\"'");
  EXPECT_THAT(sh("paddock snapshot build base").err, HasSubstr("/no/such.tar"));
  EXPECT_THAT(sh("paddock snapshot build other").err, HasSubstr("no [snapshots.other]"));
}

// It copies all of /usr.
class SlowBuild : public Snapshots {};

TEST_F(SlowBuild, AptInstallsIntoACopyOfTheHost) {
  arrange(R"sh(source $SOURCE/tests/e2e/tools/host.sh; start_web mirror.example
    mount -t tmpfs -o mode=755 none /etc/apt
    echo 'deb [trusted=yes] https://mirror.example/extra ./' >/etc/apt/sources.list)sh");
  EXPECT_EQ(run(R"sh(serve apt mirror.example/extra
    define 'root = true' 'profile = "apt"' "setup = 'apt-get update; apt-get install -y extra; useradd -r svc; cp /var/log/dpkg.log /etc'"
    paddock snapshot build base >&2; within 'grep -c "status installed extra" /etc/dpkg.log; git --version >/dev/null'
    code_of dpkg -s extra)sh"),
            "1\n1\n");
}

class Ttl : public EndToEnd {};

TEST_F(Ttl, DeletesOnlyWhatHasBeenStoppedForThatLong) {
  EXPECT_EQ(ok(R"sh(echo 'limits.ttl = "2s"' > ~/short.toml; echo 'limits.ttl = "1d"' > ~/long.toml
    names() { paddock ls --json | query "*sorted(r['name'] for r in rows)"; }; gone() { ! paddock log $1 >/dev/null 2>&1; }
    paddock run -d -n busy -p ~/short.toml -- sleep 200 >/dev/null; paddock run -n later -p ~/long.toml -- true
    paddock run -n done -p ~/short.toml -- true; eventually gone done; names
    paddock stop busy; kill_daemon; sleep 2; names; ls $PADDOCK_HOME/sandboxes | wc -l)sh"),
            "busy later\nlater\n1\n");
}

}  // namespace
}  // namespace paddock::e2e

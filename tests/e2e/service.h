#pragma once

#include "e2e/harness.h"

namespace paddock::e2e {

// A root launcher, an unprivileged daemon and three users, without systemd. scripts/test-vm has the
// units. These need root, so they are only listed for it.
class Service : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(std::string(functions) + R"sh(
      mkdir -m 755 $SCRATCH/{etc,run,secrets}; cd $SCRATCH
      install -d -o daemon -g daemon -m 700 state run/daemon; chmod 755 run/daemon
      echo $KEY > secrets/anthropic
      for uid in 5001 5002 5003; do install -d -o $uid -m 700 user$uid user$uid/project; echo $uid > user$uid/project/mine; done
      cat > etc/agent.toml <<'END'
extends = ["claude"]
network.allow = ["allowed.example"]
credentials.anthropic.from = "systemd:anthropic"
END
      touch etc/offline.toml
      cat > etc/daemon.toml <<END
[daemon]
launcher = "$SCRATCH/run/launcher.sock"
socket = "$SCRATCH/run/daemon/paddock.sock"
metrics = "127.0.0.1:9464"
[profiles]
agent = "agent.toml"
offline = "offline.toml"
[callers.first]
user = "5001"
profiles = ["agent", "offline"]
[callers.second]
user = "5002"
profiles = ["offline"]
max_sandboxes = 2
max_running = 1
publish = [8000]
[callers.robot]
token_sha256 = "$(printf %s made-up-token | sha256sum | cut -d' ' -f1)"
profiles = ["offline"]
END
      paddock check etc/daemon.toml
      paddock launcher --listen $SCRATCH/run/launcher.sock --user daemon 2>> log &
      eventually test -S run/launcher.sock
      start_daemon)sh");
  }

  static constexpr std::string_view functions = R"sh(
    as() { (cd $SCRATCH/user$1/project; HOME=$SCRATCH/user$1 PADDOCK_SOCKET=$SCRATCH/run/daemon/paddock.sock \
      exec setpriv --reuid $1 --regid $1 --clear-groups paddock "${@:2}"); }
    start_daemon() {
      CREDENTIALS_DIRECTORY=$SCRATCH/secrets setpriv --reuid daemon --regid daemon --clear-groups \
        paddock daemon --config $SCRATCH/etc/daemon.toml 2>> $SCRATCH/log &
      eventually as 5001 ls >/dev/null 2>&1
    }
    metric() { curl -s http://127.0.0.1:9464/metrics | grep -Fx "$1"; }
  )sh";

  static std::string run(const std::string& script) { return ok(std::string(functions) + script); }
  static std::string refusal(const std::string& script) {
    const Outcome outcome = sh(std::string(functions) + script);
    EXPECT_EQ(outcome.code, 125) << outcome;
    return outcome.err;
  }
};

}  // namespace paddock::e2e

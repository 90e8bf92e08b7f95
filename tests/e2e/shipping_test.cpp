#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Shipping : public EndToEnd {
 protected:
  static std::string run(const std::string& script) {
    return ok(R"sh(
      configure() { mkdir -p -m 700 $PADDOCK_HOME; printf '%s\n' "$@" > $PADDOCK_HOME/daemon.toml; }
      shipped() { python3 -B $SOURCE/tests/e2e/audit/shipped.py | grep -E ' (sandbox|jail|output)'; }
    )sh" + script);
  }

  static constexpr const char* whole_life =
      "box sandbox.created\nbox jail.started\nbox output\nbox jail.ended\nbox sandbox.removed\n";
};

TEST_F(Shipping, ACollectorLosesNothingToAnOutageAKillAndRemoval) {
  EXPECT_EQ(run(R"sh(python3 -B $SOURCE/tests/e2e/audit/collector.py >/dev/null 2>&1 &
    cd $SCRATCH; echo made-up-token > token; touch down
    configure '[audit]' 'collector = "http://127.0.0.1:8099/in"' "collector_token_file = '$PWD/token'"
    cd ~/project; paddock run --rm -n box -- sh -c 'echo ipako | rev' >&2; cd $SCRATCH
    eventually test -s turned_away; kill_daemon; test ! -e collected
    rm down; paddock ls >&2; eventually grep -qs sandbox.removed collected; kill_daemon -TERM
    grep -q okapi collected; fails grep -a -e okapi -e made-up-token $PADDOCK_HOME/paddock.db*
    paddock audit verify --head collected >&2
    # The cursor is durable: a new daemon sends nothing again.
    cp collected before; kill_daemon -TERM; cmp collected before
    shipped < collected)sh"),
            whole_life);
}

TEST_F(Shipping, AnIdleDaemonShipsBeforeItLeaves) {
  EXPECT_EQ(
      run(R"sh(configure '[daemon]' 'idle_exit = "300ms"' '[audit]' "file = '$SCRATCH/logs/audit'" \
      "heads = '$SCRATCH/heads'"
    paddock run --rm -n box -- echo $'\xff' >/dev/null; pid=$(daemon_status pid)
    sleep 1; fails is_gone $pid; grep -q 'audit.file: .*tried again' $PADDOCK_HOME/daemon.log
    mkdir $SCRATCH/logs; eventually is_gone $pid
    paddock audit verify --head $SCRATCH/heads | grep ' 0 events not yet' >&2
    shipped < $SCRATCH/logs/audit)sh"),
      whole_life);
}

TEST_F(Shipping, AReloadAddsASinkWhichStartsAtTheFirstEvent) {
  EXPECT_EQ(run(R"sh(paddock run -n box -- echo hello >&2
    printf '{"cut short' > $SCRATCH/audit; configure '[audit]' "file = '$SCRATCH/audit'"
    kill -HUP $(daemon_status pid); eventually grep -q jail.ended $SCRATCH/audit
    paddock rm box >&2; kill_daemon -TERM; tail -n +2 $SCRATCH/audit | shipped)sh"),
            whole_life);
}

TEST_F(Shipping, ASinkThatComesBackShipsAgain) {
  run(R"sh(configure '[audit]' "file = '$SCRATCH/audit'"; paddock run -n box -- true; kill_daemon -TERM
    in_database 'UPDATE sinks SET shipped = NULL'
    paddock rm box; eventually grep -q sandbox.removed $SCRATCH/audit)sh");
}

TEST_F(Shipping, TheJournalGetsEntriesOfAnySize) {
  // Of a datagram, or of the memory file that comes with an empty one.
  EXPECT_EQ(run(R"sh(python3 -c '
import os, socket, sys
journal = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
journal.bind(sys.argv[1])
for _ in range(1000):
    entry, files, _, _ = socket.recv_fds(journal, 1 << 20, 1)
    entry = os.pread(files[0], 1 << 24, 0) if files else entry
    fields = dict(line.split(b"=", 1) for line in entry.splitlines())
    assert fields[b"SYSLOG_IDENTIFIER"] == b"paddock-audit"
    os.write(1, fields[b"MESSAGE"] + b"\n")' $SCRATCH/journal > $SCRATCH/entries 2>&1 &
    configure '[audit]' 'journald = true' "journald_socket = '$SCRATCH/journal'"
    paddock run -n box -- echo hello >&2
    python3 -c 'import json; print(json.dumps({"rules": [f"h{n}.{60 * chr(97)}.{60 * chr(98)}.example" for n in range(2500)]}))' |
      api /v1/sandboxes/box/allow -f --data-binary @- >&2
    paddock rm box >&2; eventually grep -q sandbox.removed $SCRATCH/entries; kill_daemon -TERM
    test $(wc -L < $SCRATCH/entries) -gt 300000; shipped < $SCRATCH/entries)sh"),
            whole_life);
}

}  // namespace
}  // namespace paddock::e2e

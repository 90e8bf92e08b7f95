#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Audit : public EndToEnd {
 protected:
  static constexpr std::string_view functions = R"sh(
    DB=$PADDOCK_HOME/paddock.db
    sql() { python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' $DB "$1"; }
    configure() { printf '%s\n' "$@" > $PADDOCK_HOME/daemon.toml; kill_daemon -TERM; }
    said() { paddock log --json $1 | query "''.join(r['text'] for r in rows if r.get('stream') == '$2' and r['process'] == ${3:-1}), end=''"; }
    problems() { { paddock audit verify --json "$@" || true; } | query '*[r["problem"] for r in rows[:-1]]'; }
  )sh";
  static std::string run(const std::string& script) { return ok(std::string(functions) + script); }
};

TEST_F(Audit, FindsEachWayOfTamperingWithTheDatabase) {
  run(R"sh(paddock run -n box -- sh -c 'echo one; echo two >&2'; paddock run -n other -- true
    paddock audit key > $SCRATCH/key; paddock audit head > $SCRATCH/head
    kill_daemon -TERM; cp $DB $SCRATCH/sound.db)sh");
  const auto after = [](const std::string& statement) {
    const Outcome outcome =
        sh(std::string(functions) + "cp $SCRATCH/sound.db $DB; sql \"" + statement +
           R"sh("; paddock audit verify; code=$?; kill_daemon; rm -f $DB-*; exit $code)sh");
    return std::to_string(outcome.code) + " " + outcome.out;
  };
  const std::string box = " sandbox = (SELECT id FROM sandboxes WHERE name = 'box')";
  EXPECT_THAT(after("SELECT 1"),
              AllOf(StartsWith("0 intact: 2 timelines"), HasSubstr("0 events not yet")));
  EXPECT_THAT(after("UPDATE events SET payload = replace(payload, 'one', 'won') WHERE seq = 3"),
              StartsWith("1 box, event 3: its payload was changed\n1 finding"));
  EXPECT_THAT(after("DELETE FROM events WHERE seq = 3 AND" + box),
              StartsWith("1 box, event 3: it is missing\n1 finding"));
  EXPECT_THAT(after("UPDATE events SET seq = -seq WHERE seq IN (3, 4) AND" + box +
                    "; UPDATE events SET seq = 7 + seq WHERE seq < 0"),
              StartsWith("1 box, event 3: its time, kind or digest was changed, or it was moved"));
  EXPECT_THAT(after("DELETE FROM events WHERE seq > 3 AND" + box),
              StartsWith("1 box, event 4: the timeline ends before it"));

  // The daemon's later heads do not cover up the cut, and one kept elsewhere outlasts them all.
  EXPECT_EQ(run(R"sh(cp $SCRATCH/sound.db $DB
    sql "DELETE FROM events WHERE seq > 3 AND sandbox = (SELECT id FROM sandboxes WHERE name = 'box')"
    paddock resume box -- sh -c 'echo a; echo b >&2' >/dev/null 2>&1; kill_daemon -TERM
    problems; problems other; rm $PADDOCK_HOME/audit-heads.jsonl; problems
    problems box --head $SCRATCH/head --key $SCRATCH/key
    problems --database $DB --head $SCRATCH/head
    problems --database $SCRATCH/sound.db --head $SCRATCH/head --key $SCRATCH/key
    sed '1s/"seq":/&1/' $SCRATCH/head > $SCRATCH/forged
    problems --database $SCRATCH/sound.db --head $SCRATCH/forged)sh"),
            "rewritten\n\n\nrewritten\nrewritten\n\nbad_signature\n");
  EXPECT_THAT(sh("paddock audit verify --head /dev/null").err, HasSubstr("holds no head"));
  EXPECT_THAT(sh("paddock audit verify --key $SCRATCH/head").err, HasSubstr("not a public key"));
  EXPECT_THAT(sh("paddock audit verify --database $SCRATCH/head").err, HasSubstr("not a database"));
  EXPECT_THAT(sh("paddock audit verify nobody").err, HasSubstr("no sandbox is called"));
}

TEST_F(Audit, RetentionAndRemovalLeaveTheChainVerifiable) {
  EXPECT_EQ(
      run(R"sh(for name in forgotten removed old; do paddock run -n $name -- sh -c "echo $name | rev" >/dev/null; done
    paddock audit head > $SCRATCH/head
    grep -qa nettogrof $DB*; paddock forget forgotten >&2; fails grep -a nettogrof $DB*
    grep -qa devomer $DB*; paddock rm removed >&2; fails grep -a devomer $DB*
    logged forgotten 'output  *dropped=true'; logged forgotten 'jail.started  *command='
    configure '[audit]' 'keep = "1h"'; said old stdout
    configure '[audit]' 'keep = "1ms"'; eventually logged old audit.expired
    paddock log --json old | query '{r["kind"] for r in rows if not r.get("dropped")}'
    paddock audit verify --head $SCRATCH/head | cut -d, -f1)sh"),
      "dlo\n{'audit.expired'}\nintact: 3 timelines\n");
}

TEST_F(Audit, OutputIsRecordedOnceAcrossARestart) {
  EXPECT_EQ(
      run(R"sh(paddock run -d -n box -- sh -c 'seq 20000; printf "\303"; until [ -e go ]; do sleep 0.02; done
      printf "\251\033\n"; seq 20000; touch went; until [ -e end ]; do sleep 0.02; done; echo last >&2' >/dev/null
    paddock exec box -- echo beside >&2
    has() { said box stdout | grep -x 20000 >/dev/null; }; eventually has
    kill_daemon; touch go; paddock ls >&2; eventually test -e went
    kill_daemon; touch end; eventually has_state box stopped
    cmp <(said box stdout) <(seq 20000; echo 'é\x1b'; seq 20000)
    said box stderr; said box stdout 2; paddock log --json box | query 'rows[-1]["kind"]'
    paddock audit verify >&2)sh"),
      "last\nbeside\njail.ended\n");
}

TEST_F(Audit, OutputIsBounded) {
  EXPECT_EQ(run(R"sh(paddock ls >&2; configure '[audit]' 'max_output = "40KiB"'
    paddock run -n box -- sh -c 'yes | head -c 30000000' | wc -c; said box stdout | wc -c
    paddock log --json box | query '[r["bytes"] for r in rows if r["kind"] == "output.omitted"]'
    paddock resume box -- echo anew >&2; said box stdout | tail -1
    configure '[audit]' 'max_output = 0'
    paddock run -n quiet -- echo hush; fails logged quiet ' output')sh"),
            "30000000\n40960\n[29959040]\nanew\nhush\n");
  EXPECT_THAT(
      sh(R"(printf '[audit]\nmax_output = 5\nfile = "x"' > d.toml; paddock check d.toml)").err,
      AllOf(HasSubstr("needs a unit"), HasSubstr("absolute path")));
}

TEST_F(Audit, WhatCannotBeRecordedIsRefused) {
  start_upstream();
  // A tunnel, an inspected request, and a command.
  EXPECT_EQ(
      run(R"sh(echo 'network.allow = ["allowed.example", "GET other.example/hello"]' > $SCRATCH/p.toml
    paddock run -d -n box -p $SCRATCH/p.toml -- sh -c 'for n in 1 2 3; do
      until [ -e go$n ]; do sleep 0.02; done
      for host in allowed other; do curl -sfk -o /dev/null https://$host.example/hello && echo through || echo refused; done > r
      mv r done$n; done; sleep 200' >&2
    round() {
      touch go$1; eventually test -e done$1
      echo $(cat done$1) $(code_of paddock exec box -- touch ran$1) $(upstream_saw 'len(rows)')
    }
    round 1; logged box net.tunnel; logged box net.request
    sql "CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT raise(ABORT, 'disk I/O error'); END"
    round 2
    sql 'DROP TRIGGER broken'
    round 3; echo ran*; paddock audit verify >&2)sh"),
      "through through 0 2\nrefused refused 125 2\nthrough through 0 4\nran1 ran3\n");
}

}  // namespace
}  // namespace paddock::e2e

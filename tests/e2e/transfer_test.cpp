#include <map>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

constexpr std::string_view functions = R"sh(
  export ANTHROPIC_API_KEY=$KEY; exec </dev/null
  source $SOURCE/tests/e2e/storage.sh
  there() { PADDOCK_HOME=$HOME/second "$@"; }
  context() { upstream_saw "*(m['content'] for m in json.loads(rows[-1]['body'])['messages'] if m['role'] == 'user')"; }
  sync_of() { api /v1/sandboxes/$1/sync | query "rows[0].get('$2')"; }
  is_synced() { [ "$(sync_of $1 current)" = True ]; }
  left_there() { there paddock ls --json; ls -A ~/second/sandboxes; ls -A ~/second/transfers 2>/dev/null || true; }
  write_say() {
    cat > say <<'END'
curl -sS https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -H 'Paddock-Conversation: c' \
  -d "{\"model\":\"claude-sonnet-4-5\",\"max_tokens\":99,\"messages\":[{\"role\":\"user\",\"content\":\"$1\"}]}" > /dev/null
END
  }
)sh";

class Moving : public EndToEnd {
 protected:
  static std::string run(const std::string& script) { return ok(std::string(functions) + script); }
  static std::string refusal(const std::string& script) {
    const Outcome outcome = sh(std::string(functions) + script);
    EXPECT_EQ(outcome.code, 125) << outcome;
    return outcome.err;
  }
};

// ~/box.paddock holds a sandbox with two turns.
class Transfer : public Moving {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    run(R"sh(write_say; echo hush-hush > private; mkdir sub; cd sub
      printf 'extends = ["claude"]\nnetwork.allow = ["allowed.example"]\nfiles.hide = ["private"]\ncheckpoints.state = ["~/notes"]' > ~/p.toml
      paddock run -n box -p ~/p.toml -- sh -c 'pwd >> ../log; [ -e ~/notes ] && exit
        echo kept > ~/notes; echo lost > ~/other; sh ../say one; ln -s log ../link; chmod 700 ../say; sh ../say two'
      paddock export box ~/box.paddock)sh");
  }
};

TEST_F(Transfer, ASandboxCarriesOnUnderAnotherDaemon) {
  EXPECT_EQ(run(R"sh(paddock history --json box > ~/history; paddock log --json box > ~/log
    stat -c %a ~/box.paddock; paddock rm box; cd; rm -rf project; mkdir other; cd other
    export PADDOCK_HOME=~/second; paddock import ~/box.paddock -p claude
    paddock history --json box | cmp - ~/history
    paddock log --json box | head -n $(wc -l < ~/log) | cmp - ~/log
    paddock history --search two | grep -c two > /dev/null
    paddock resume box
    paddock resume box -- sh -c 'echo $(ls) $(readlink link) $(stat -c %a say) $(cat ~/notes ~/other) $(tail -1 log); sh say three' 2>/dev/null
    context; paddock audit verify | cut -d, -f1; ls)sh"),
            "600\nbox\nlink log say sub log 700 kept /workspace/sub\none two three\nintact: 1 "
            "timeline\n");
}

TEST_F(Transfer, ItRunsUnderTheNewPolicyAndItsSpendingCounts) {
  EXPECT_EQ(run(R"sh(export PADDOCK_HOME=~/second
    printf 'extends = ["claude"]\nllm.max_turns = 3' > ~/q.toml
    python3 -B $SOURCE/tests/e2e/spoil_archive.py unspent < ~/box.paddock | paddock import - -n new -p ~/q.toml
    paddock resume new -- sh -c 'curl -s -o /dev/null -w "%{http_code}\n" https://allowed.example; sh say three; sh say four'
    context; paddock budget --json new | query "rows[0]['turns']"
    paddock usage --json | query "sum(r['turns'] for r in rows)")sh"),
            "new\n403\none two three\n3\n1\n");
}

TEST_F(Transfer, AnArchiveHoldsNoSecretAndNoHiddenFile) {
  EXPECT_EQ(run(R"sh(cat > ~/look.py <<'END'
import os, sqlite3, sys
sys.path.insert(0, os.environ["SOURCE"] + "/tests/e2e")
from spoil_archive import read
seed, = sqlite3.connect(os.environ["PADDOCK_HOME"] + "/paddock.db").execute("SELECT seed FROM sandboxes").fetchone()
everything = repr(read(sys.stdin.buffer.read()))
print(*(text in everything for text in ("kept", os.environ["KEY"], "hush-hush", repr(seed)[2:-1], "network.allow")))
END
    python3 -B ~/look.py < ~/box.paddock)sh"),
            "True False False False False\n");
}

TEST_F(Transfer, ItMovesAgainAndComesBackBesideItself) {
  EXPECT_THAT(refusal("paddock import ~/box.paddock"), HasSubstr("give another name with -n"));
  EXPECT_EQ(run(R"sh(there paddock import ~/box.paddock; there paddock forget box >&2
    there paddock export box - | paddock import - -n back
    paddock log --json back | grep -c sandbox.imported; paddock audit verify | cut -d, -f1
    paddock budget --json back | query "rows[0]['turns']"; paddock rm box; paddock resume back -- ls)sh"),
            "box\nback\n2\nintact: 2 timelines\n2\nlink\nlog\nsay\nsub\n");
}

TEST_F(Transfer, ADamagedArchiveIsRefusedWhole) {
  EXPECT_EQ(run(R"sh(size=$(stat -c %s ~/box.paddock)
    refused() { [ $(code_of there paddock import ~/bad 2> ~/why) = 125 ]; grep -q 'cannot import the archive' ~/why; }
    for at in 0 16 30 $((size / 5)) $((size / 2)) $((size - 38)) $((size - 37)) $((size - 1)); do
      head -c $at ~/box.paddock > ~/bad; refused
      python3 -c "import sys; b = bytearray(sys.stdin.buffer.read()); b[$at] ^= 1; sys.stdout.buffer.write(b)" < ~/box.paddock > ~/bad; refused
    done
    cat ~/box.paddock ~/box.paddock > ~/bad; refused
    left_there; there paddock import ~/box.paddock)sh"),
            "box\n");
}

TEST_F(Transfer, AForgedArchiveIsRefusedWhole) {
  // The store has every object already, which must not help an archive that lacks one.
  run("echo 'checkpoints.max_size = \"1M\"' > ~/q.toml; there paddock import ~/box.paddock -n "
      "first");
  const auto spoiled = [](const std::string& flaw) {
    return "python3 -B $SOURCE/tests/e2e/spoil_archive.py " + flaw +
           " < ~/box.paddock > ~/bad; there paddock import ~/bad -p ~/q.toml";
  };
  const std::string before = run("left_there");
  for (const auto& [flaw, why] :
       std::map<std::string, std::string>{{"name", "no sound name"},
                                          {"folder", "outside the project"},
                                          {"refund", "negative"},
                                          {"reservation", "a charge is of an unknown kind"},
                                          {"reference", "does not carry"},
                                          {"cycle", "does not carry"},
                                          {"twin", "the same id"},
                                          {"message", "does not match its hash"},
                                          {"dialect", "unknown dialect"},
                                          {"order", "out of order"},
                                          {"turn", "does not verify"},
                                          {"payload", "payload was changed"},
                                          {"event", "timeline is broken"},
                                          {"object", "an object that it does not carry"},
                                          {"bomb", "checkpoints.max_size"}}) {
    EXPECT_THAT(refusal(spoiled(flaw)), HasSubstr(why)) << flaw;
  }
  EXPECT_EQ(run("left_there"), before);
  EXPECT_EQ(run(spoiled("none") + "; there paddock audit verify | cut -d, -f1"),
            "box\nintact: 2 timelines\n");
}

TEST_F(Transfer, TheFilesMustFitTheNewProfile) {
  run(R"sh(head -c 600000 /dev/zero > a; cp a b; paddock export box ~/box.paddock
    for size in 1 2; do echo "checkpoints.max_size = '${size}M'" > ~/$size.toml; done)sh");
  EXPECT_THAT(refusal("there paddock import ~/box.paddock -p ~/1.toml"),
              HasSubstr("its files come to more than"));
  run("there paddock import ~/box.paddock -p ~/2.toml");
}

class TransferByS3 : public Moving {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange(R"sh(source $SOURCE/tests/e2e/providers/host.sh; start_providers
      source $SOURCE/tests/e2e/storage.sh; start_storage)sh");
    run(R"sh(use_storage; there use_storage; write_say
      printf 'extends = ["claude"]\nstorage.sync = true' > ~/p.toml)sh");
  }
};

TEST_F(TransferByS3, AnAgentKilledMidTaskFinishesOnASecondDaemonFromS3Alone) {
  EXPECT_EQ(
      run(R"sh(export PATH=$AGENTS/.bin:$TOOLS/bin:$PATH; claude=(claude --dangerously-skip-permissions)
    paddock run -d -n box -p ~/p.toml -- "${claude[@]}" -p 'RUN: echo first half > work; sleep 100'
    # The tool call is under way, and no further turn comes that would take a checkpoint.
    has_saved() { paddock checkpoints --json box | grep '"sync"' >/dev/null; }
    eventually test -s work; eventually has_saved; eventually is_synced box; url=$(sync_of box url)
    jail=$(pgrep -x paddock-init); kill_daemon; kill -KILL $jail
    cd; rm -rf project $PADDOCK_HOME; mkdir other; cd other; export PADDOCK_HOME=~/second
    paddock import $url
    paddock resume box -- "${claude[@]}" --continue -p 'RUN: echo second half >> work; xargs < work' | grep -o 'first half second half'
    upstream_saw "'sleep 100' in rows[-1]['body']"; paddock audit verify | cut -d, -f1)sh"),
      "box\nbox\nfirst half second half\nTrue\nintact: 1 timeline\n");
}

TEST_F(TransferByS3, AnExportGoesThroughABucket) {
  EXPECT_EQ(run(R"sh(head -c 9000000 /dev/urandom > big; paddock run -n box -- true
    paddock export box s3://box/moved; there paddock import s3://box/moved
    there paddock resume box -- cat big | cmp - big)sh"),
            "box\n");
  EXPECT_THAT(refusal("there paddock import s3://box/nothing"), HasSubstr("s3://box/nothing"));
}

TEST_F(TransferByS3, ASyncSendsOnlyWhatIsNewAndOutlastsAnOutageAndARestart) {
  EXPECT_EQ(run(R"sh(head -c 3000000 /dev/urandom > big
    paddock run -n box -p ~/p.toml -- sh say one; eventually is_synced box
    mv $PADDOCK_HOME/storage-keys ~/keys; paddock resume box -- sh -c 'touch late; sh say two'
    eventually logged box sync.failed; sync_of box current; sync_of box error | grep -c keys
    kill_daemon; mv ~/keys $PADDOCK_HOME/storage-keys; paddock ls >/dev/null; eventually is_synced box
    s3 '/box?list-type=2' | grep -oE '<Size>[0-9]{7}' | wc -l
    there paddock import $(sync_of box url) -p claude; there paddock resume box -- sh -c 'ls late; sh say three'; context)sh"),
            "False\n1\n1\nbox\nlate\none two three\n");
}

TEST_F(TransferByS3, ASandboxThatIsRemovedAtItsEndIsSyncedFirst) {
  EXPECT_EQ(run(R"sh(paddock run --rm -n box -p ~/p.toml -- touch made; rm made
    head=$(s3 '/box?list-type=2' | grep -oE 'paddock/[^<]*/sync/head'); url=s3://box/${head%sync/head}
    there paddock import $url; there paddock resume box -- ls made
    piece=$(s3 /box/$head | grep -oE '"objects":."[0-9a-f]*' | cut -d'"' -f4); s3 /box/${head%head}$piece -X PUT -d spoiled
    fails there paddock import $url -n new 2> ~/why; grep -c 'is damaged' ~/why)sh"),
            "box\nmade\n1\n");
}

TEST_F(Moving, AServiceKeepsACallerToItsGrantsAndItsPrefix) {
  if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
  arrange("source $SOURCE/tests/e2e/storage.sh; start_storage");
  const std::string as =
      R"sh(as() { (cd $SCRATCH/user$1; HOME=/nonexistent PADDOCK_SOCKET=$SCRATCH/run/paddock.sock \
    exec setpriv --reuid $1 --regid $1 --clear-groups paddock "${@:2}"); }
  )sh";
  run(as +
      R"sh(cd $SCRATCH; install -d -o daemon -m 755 run; install -d -o 5001 user5001; install -d -o 5002 user5002
    touch user5001/mine $SCRATCH/{plain,other}.toml; use_storage; chown -R daemon: $PADDOCK_HOME
    cat - $PADDOCK_HOME/daemon.toml > service.toml <<END
[daemon]
launcher = "$SCRATCH/launcher.sock"
socket = "$SCRATCH/run/paddock.sock"
[profiles]
plain = "plain.toml"
other = "other.toml"
[callers.first]
user = "5001"
profiles = ["other"]
[callers.second]
user = "5002"
profiles = ["plain"]
max_sandboxes = 1
END
    paddock launcher --listen $SCRATCH/launcher.sock --user daemon &>> log &
    eventually test -S launcher.sock
    setpriv --reuid daemon --regid daemon --clear-groups paddock daemon --config $SCRATCH/service.toml &>> log &
    eventually as 5001 ls &>/dev/null; as 5001 run -n box -- true
    as 5001 export box s3://box/paddock/first/a; as 5001 import s3://box/paddock/first/a -n again
    as 5001 export box - > user5002/a)sh");
  for (const char* attempt :
       {"5002 import s3://box/paddock/first/a", "5001 export box s3://box/paddock/second/a",
        "5001 export box s3://box/paddock/firstborn/a",
        "5001 export box s3://other/paddock/first/a"}) {
    EXPECT_THAT(refusal(as + "as " + attempt), HasSubstr("reaches only what is under")) << attempt;
  }
  EXPECT_THAT(refusal(as + "as 5002 import a -p other"), HasSubstr("not granted"));
  EXPECT_EQ(run(as + "as 5002 import a; as 5002 resume box -- ls"), "box\nmine\n");
  EXPECT_THAT(refusal(as + "as 5002 import a -n more"), HasSubstr("max_sandboxes"));
}

}  // namespace
}  // namespace paddock::e2e

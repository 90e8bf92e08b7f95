#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Replay : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange("source $SOURCE/tests/e2e/providers/host.sh; start_providers");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(source $SOURCE/tests/e2e/providers/host.sh; exec </dev/null
      replay() { PATH="$AGENTS/.bin:$TOOLS/bin:$PATH" paddock replay "$@"; }
      report() { { replay --json "$@" || [ $? = 1 ]; } | query "rows[0]['replayed'], rows[0]['divergence']"; }
      claude() { with_key ANTHROPIC_API_KEY paddock "${@:2}" -- claude --dangerously-skip-permissions -p "RUN: $1" >&2; }
      )sh" + script);
  }

  // From here on the providers have neither a name nor a route.
  static void go_offline() {
    arrange("ip link delete near; echo '127.0.0.1 localhost' > $SCRATCH/hosts");
  }

  static void expect_the_same_run(const std::string& key, const std::string& agent) {
    run("with_key " + key + " paddock run -n box -- " + agent +
        " 'RUN: pwd | tee -a log' >&2; paddock usage --json > ~/usage");
    go_offline();
    EXPECT_EQ(run(R"sh(report box --keep; kept=$(paddock ls --json | query "rows[-1]['name']")
      paddock diff $kept --stat | sed -n 1p; wc -l < log
      paddock usage --json | query "sum(r['cost_usd'] for r in rows)" | diff - <(query "sum(r['cost_usd'] for r in rows)" < ~/usage))sh"),
              "2 None\nadded    log  +1 -0\n1\n");
  }
};

TEST_F(Replay, ClaudeCodeRunsAgainWithNoProviderKeyOrCost) {
  expect_the_same_run("ANTHROPIC_API_KEY", "claude --dangerously-skip-permissions -p");
}

TEST_F(Replay, CodexRunsAgainWithNoProviderKeyOrCost) {
  expect_the_same_run("OPENAI_API_KEY", "codex exec");
}

TEST_F(Replay, EverySdkReadsItsRepliesWholeAndStreamed) {
  EXPECT_EQ(
      run(R"sh(printf 'extends = ["claude", "codex", "gemini"]\nfiles.read = ["%s", "%s"]\nenv.AGENTS = "%s"' \
      "$SOURCE/tests/e2e/providers" "$AGENTS" "$AGENTS" > ~/sdk.toml
    sdk_client call run -n box -p ~/sdk.toml > ~/first; : > $SCRATCH/requests
    replay box | diff - ~/first; wc -l < ~/first; wc -l < $SCRATCH/requests; paddock ls --json | wc -l)sh"),
      "10\n0\n1\n");
}

TEST_F(Replay, SaysWhereARunFirstDiverges) {
  EXPECT_EQ(
      run(R"sh(echo one > ~/fact; printf 'files.read = ["~/fact"]' > ~/p.toml
    claude 'cat ~/fact' run -n box -p ~/p.toml; claude 'cp ~/fact copy' resume box
    report box; echo two > ~/fact; report box; report box --run 2; report box -- true; code_of replay box)sh"),
      "2 None\n2 {'kind': 'request', 'turn': 2, 'expected': 'one', 'got': 'two'}\n"
      "2 {'kind': 'files', 'turn': 5, 'paths': ['copy']}\n0 {'kind': 'missing', 'turn': 1}\n1\n");
  EXPECT_THAT(sh("paddock replay box --run 3").err, HasSubstr("has no run 3"));
  EXPECT_THAT(sh("paddock forget box; paddock replay box").err, HasSubstr("has been deleted"));
}

TEST_F(Replay, ARefusedCallStaysRefusedAndTheHostStaysAsItIs) {
  EXPECT_EQ(
      run(R"sh(mkdir ~/shared; printf 'files.write = ["~/shared"]\n[[tools]]\nname = "Bash"\naction = "ask"' > ~/p.toml
    claude 'touch made' run -n box -p ~/p.toml & eventually waiting 1; answer_all deny; wait $!
    report box; replay box -- sh -c 'touch ~/shared/x' 2>&1 | grep -c Read-only || true
    paddock resume box -- sh -c 'touch ~/shared/x; ls ~/shared')sh"),
      "1 None\n1\nx\n");
}

}  // namespace
}  // namespace paddock::e2e

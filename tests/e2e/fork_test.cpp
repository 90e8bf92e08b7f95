#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Fork : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    run(R"sh(cat > say <<'END'
curl -sS https://api.anthropic.com/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -H 'Paddock-Conversation: c' \
  -d "{\"model\":\"claude-sonnet-4-5\",\"max_tokens\":99,\"tools\":[{\"name\":\"Bash\"}],
       \"messages\":[{\"role\":\"user\",\"content\":\"$1\"}]}" > /dev/null
END
      printf 'extends = ["claude"]\nllm.max_turns = 6' > ~/p.toml
      paddock run -n box -p ~/p.toml -- sh -c 'for i in 1 2 3 4 5 6; do echo $i >> log; touch f$i; sh say word$i
        until [ -e /tmp/go ]; do sleep 0.2; touch /tmp/go; done; rm /tmp/go; done')sh");
  }

  static std::string run(const std::string& script) {
    return ok(R"sh(export ANTHROPIC_API_KEY=$KEY
      context() { upstream_saw "*(m['content'] for m in json.loads(rows[-1]['body'])['messages'] if m['role'] == 'user')"; }
      )sh" + script);
  }
};

TEST_F(Fork, AtTurnThreeOfSixHasTurnThreesFilesAndContext) {
  EXPECT_EQ(run(R"sh(paddock fork box one --at 3; paddock fork box two --at 3; paddock rm box
    paddock resume -d one -- sleep 200 >/dev/null
    paddock resume two -- sh -c 'echo $PWD $(cat log) f?; touch other; sh say left'; context
    paddock exec one -- sh -c 'ls ~/project/ | xargs; sh say right'; context
    paddock history --json one | wc -l; paddock history --json --search word2 | query "len({r['sandbox'] for r in rows})"
    paddock history --search word4 | wc -l
    paddock audit verify >/dev/null 2>&1; echo f?)sh"),
            "/workspace 1 2 3 f1 f2 f3\nword1 word2 word3 left\nf1 f2 f3 log say\n"
            "word1 word2 word3 right\n4\n2\n0\nf1 f2 f3 f4 f5 f6\n");
}

TEST_F(Fork, InheritsTheSpendingButIsNotChargedForItAgain) {
  EXPECT_EQ(run(R"sh(paddock fork box late; paddock fork box early --at 5
    for name in early late; do paddock resume $name -- sh say more; paddock budget --json $name | query "rows[0]['turns']"; done
    upstream_saw 'len(rows)'; paddock usage --json | query "sum(r['turns'] for r in rows)")sh"),
            "6\n6\n7\n7\n");
}

TEST_F(Fork, AMistakeLeavesNothing) {
  EXPECT_THAT(sh("paddock fork box new --at 7").err, HasSubstr("no checkpoint for turn 7"));
  EXPECT_THAT(sh("paddock fork box box").err, HasSubstr("exists"));
  EXPECT_THAT(sh("paddock fork box ../x").err, HasSubstr("a sandbox's name"));
  EXPECT_EQ(ok("paddock ls --json | wc -l"), "1\n");
  // The project is not needed.
  ok("cd; rm -rf project; paddock fork box new --at 6");
}

class ForkAgents : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange("source $SOURCE/tests/e2e/providers/host.sh; start_providers");
  }

  // Each task is a turn with a call and a turn with its result. The fork is at the second task's
  // end.
  static void expect_to_carry_on(const std::string& key, const std::string& first,
                                 const std::string& next) {
    const std::string said =
        ok("source $SOURCE/tests/e2e/providers/host.sh; exec </dev/null\n"
           "go() { with_key " +
           key + R"sh( paddock "$@"; }; next=()sh" + next + R"sh()
      go run -n box -- )sh" +
           first + R"sh( 'RUN: touch alpha' >&2
      for word in beta gamma; do go resume box -- "${next[@]}" "RUN: touch $word" >&2; done
      [ $(paddock history --json box | wc -l) = 6 ]; paddock fork box new --at 4
      go resume new -- "${next[@]}" 'RUN: echo seen *a' | grep -o 'seen [a-z ]*'
      upstream_saw "*(w for w in ('alpha', 'beta', 'gamma') if 'touch ' + w in rows[-1]['body'])")sh");
    EXPECT_EQ(said, "seen alpha beta\nalpha beta\n");
  }
};

TEST_F(ForkAgents, ClaudeCodeCarriesOn) {
  expect_to_carry_on("ANTHROPIC_API_KEY", "claude --dangerously-skip-permissions -p",
                     "claude --dangerously-skip-permissions --continue -p");
}

TEST_F(ForkAgents, CodexCarriesOn) {
  expect_to_carry_on("OPENAI_API_KEY", "codex exec", "codex exec resume --last --all");
}

}  // namespace
}  // namespace paddock::e2e

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class History : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    // say CONVERSATION MODEL TEXT
    ok(R"sh(cat > say <<'END'
exec curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" -H "Paddock-Conversation: $1" https://api.anthropic.com/v1/messages \
  -d "{\"model\":\"$2\",\"max_tokens\":9,\"messages\":[{\"role\":\"user\",\"content\":\"$3\"}]}"
END
      export ANTHROPIC_API_KEY=$KEY
      paddock run -n box -p claude -- sh -ec 'sh say a claude-opus-4-1 "zebra \\u001b[2J"
        sh say b unheard-of yak; sh say a claude-opus-4-1 $(echo ipako | rev)'
      paddock run -d -n other -p claude -- sleep 200
      paddock exec other -- sh say a claude-opus-4-1 'a second zebra')sh");
  }

  static std::string refusal(const std::string& script) {
    const Outcome outcome = sh(script);
    EXPECT_EQ(outcome.code, 125) << outcome;
    return outcome.err;
  }
};

TEST_F(History, IsReadExportedSearchedAndSummed) {
  // 10 tokens in at $15 and 7 out at $75 a million.
  EXPECT_THAT(ok("paddock history box"),
              AllOf(StartsWith("thread 1: main, 2 turns"), HasSubstr("thread 2: side"),
                    HasSubstr("10 tokens in, 7 out, $0.0007)"), HasSubstr("at the fallback price)"),
                    HasSubstr("Total: 3 turns, 50 tokens in, 21 out")));
  EXPECT_EQ(ok(R"sh(paddock history box --thread 1 --json |
      query '[(r["turn"], r["thread"], r["agent"], r["cost_usd"], r["reasoning_tokens"], r["replies"] == [r["reply"]]) for r in rows]')sh"),
            "[(1, 1, None, 0.000675, 0, True), (3, 1, None, 0.000975, 0, True)]\n");
  EXPECT_THAT(ok("paddock history box --markdown"),
              HasSubstr("user:\n\n```text\nzebra \\x1b[2J\n```\n"));

  EXPECT_THAT(ok("paddock history --search Zebra"),
              AllOf(StartsWith("box  turn 1  zebra"), HasSubstr("other  turn 1  a second zebra\n"),
                    Not(HasSubstr("\x1b"))));
  EXPECT_EQ(
      ok(R"sh(paddock history --search 'zebra & "' other --json | query '{r["sandbox"] for r in rows}')sh"),
      "{'other'}\n");

  ok("paddock rm -f other");
  EXPECT_THAT(ok("paddock usage --since 1h"),
              AllOf(HasSubstr("(removed)  1 "), HasSubstr("fallback price")));
  EXPECT_EQ(
      ok(R"sh(paddock usage box --json | query 'sorted((r["name"], r["turns"], r["priced"]) for r in rows)')sh"),
      "[('claude-opus-4-1', 2, True), ('unheard-of', 1, False)]\n");
  EXPECT_EQ(ok("paddock usage --since 1ms --by day"), "");
  EXPECT_EQ(ok(R"sh(paddock budget box --max-turns 9 --max-tokens 1_000 --max-cost 2 >/dev/null
      paddock budget box --json | query '*(rows[0][k] for k in ("turns", "max_turns", "max_total_tokens", "max_cost_usd"))')sh"),
            "3 9 1000 2.0\n");

  EXPECT_THAT(refusal("paddock history"), HasSubstr("name a sandbox"));
  EXPECT_THAT(refusal("paddock history box --thread 3"), HasSubstr("has no thread 3"));
  EXPECT_THAT(refusal("paddock history box --json --markdown"), HasSubstr("excludes"));
  EXPECT_THAT(refusal("paddock history --search ''"), HasSubstr("needs a word"));
  EXPECT_THAT(refusal("paddock history --search zebra other"), HasSubstr("no sandbox is called"));
  EXPECT_THAT(refusal("paddock usage --since 7"), HasSubstr("is not a duration"));
  EXPECT_THAT(refusal("paddock usage --by week"), HasSubstr("day, model or sandbox"));
  EXPECT_THAT(refusal("paddock budget box --max-cost nan"), HasSubstr("takes US dollars"));
  EXPECT_THAT(refusal("paddock budget box --max-turns 1.5"), HasSubstr("takes a whole number"));
}

TEST_F(History, IsForgottenOnRequestAndWithAge) {
  EXPECT_THAT(refusal("paddock forget other"), HasSubstr("other is running"));
  // The timeline keeps the command line, which is why that spells the word backwards.
  ok("grep -qa okapi $PADDOCK_HOME/paddock.db*; paddock forget box; fails grep -a okapi "
     "$PADDOCK_HOME/paddock.db*");
  EXPECT_THAT(sh("paddock history box").err, HasSubstr("has been deleted"));
  EXPECT_THAT(ok("ANTHROPIC_API_KEY=$KEY paddock resume box -- sh say a claude-opus-4-1 anew"),
              HasSubstr("said: anew\""));
  EXPECT_THAT(ok("paddock history box"), StartsWith("Turn 4 "));

  const auto restart_keeping = [](const std::string& time) {
    ok(R"(printf '[daemon]\nkeep_history = "%s"\n' )" + time +
       " > $PADDOCK_HOME/daemon.toml; kill_daemon -TERM");
    return ok("for name in box other; do paddock history --json $name | wc -l; done | xargs");
  };
  EXPECT_EQ(restart_keeping("1h"), "1 1\n");
  EXPECT_EQ(restart_keeping("1ms"), "0 1\n");
  ok("logged box 'history.forgotten turns=1 reason=keep_history'");
  EXPECT_EQ(ok(R"sh(paddock usage box --by sandbox --json | query 'rows[0]["turns"]')sh"), "4\n");
}

}  // namespace
}  // namespace paddock::e2e

#include <fmt/format.h>
#include <unistd.h>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class ToolGateAgents : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange(kit + "start_providers");
  }

  static std::string run(const std::string& script) { return ok(kit + script); }

  // Each acts once, and neither gives up its request and sends it again.
  static void expect_both_wait_and_act(int seconds) {
    const std::string line =
        "9087 llm.turn approval.requested approval.granted tool.call tool.result llm.turn\n";
    // In the background, since no one script may take this long.
    run(fmt::format("(trap 'touch ~/ended' EXIT; wait_and_act {}) > ~/said 2>&1 &", seconds));
    sleep(seconds);
    EXPECT_EQ(ok("(eventually test -e ~/ended) || eventually test -e ~/ended; cat ~/said"),
              line + line);
  }

  // The same commands make their file in the suite Agents, where no rule is in the way.
  static void expect_denied(const std::string& key_and_command) {
    EXPECT_THAT(
        run(R"sh(printf '[[tools]]\nname = "*"\nmatch = "tee"\naction = "deny"\n' > ~/rules.toml
      agent box )sh" +
            key_and_command + "; cat ~/box.out"),
        HasSubstr("Paddock did not let the call of the tool"));
    ok("fails test -e box; fails logged box tool.result");
    EXPECT_EQ(ok("paddock log box | grep -c tool.refused"), "1\n");
  }

  static void prepare_sdks(const std::string& action) {
    ok(R"sh(cat > ~/sdk.toml <<END
extends = ["claude", "codex", "gemini"]
files.read = ["$AGENTS", "$SOURCE/tests/e2e/providers"]
env.AGENTS = "$AGENTS"
tools = [{name = "bash", match = "^echo", action = ")sh" +
       action + "\"}]\nEND");
  }

 private:
  static inline const std::string kit = "source $SOURCE/tests/e2e/providers/host.sh\n";
};

TEST_F(ToolGateAgents, ClaudeCodeAndCodexWaitForAnApprovalAndThenAct) {
  expect_both_wait_and_act(4);
}

TEST_F(ToolGateAgents, ClaudeCodeNeverRunsADeniedCommand) {
  expect_denied("ANTHROPIC_API_KEY claude --dangerously-skip-permissions -p");
}

TEST_F(ToolGateAgents, CodexNeverRunsADeniedCommand) {
  expect_denied("OPENAI_API_KEY codex exec");
}

TEST_F(ToolGateAgents, GeminiCliNeverRunsADeniedCommand) {
  expect_denied("GEMINI_API_KEY gemini --yolo -p");
}

TEST_F(ToolGateAgents, OpenCodeNeverRunsADeniedCommand) {
  expect_denied("ANTHROPIC_API_KEY opencode run");
}

TEST_F(ToolGateAgents, TheSdksReadADenialAndTheirConversationsGoOnFromIt) {
  prepare_sdks("deny");
  EXPECT_EQ(run("sdk_client call run -n box -p ~/sdk.toml | cut -d' ' -f2- | uniq -c | xargs -0"),
            "     10 Paddock did not let the call of the tool \"bash\" run: the tool rule "
            "\"bash matching ^echo\" denies it.\n\n");
  run("sdk_client more resume box");
  EXPECT_EQ(
      ok(R"sh(upstream_saw 'len(rows), {("Paddock did not" in r["body"], r["body"].count("echo "))
      for r in rows[10:]}')sh"),
      "20 {(True, 1)}\n");
  EXPECT_EQ(ok(R"sh(paddock history --json box | query '{
      (r["transcript"][-1]["kind"], r["delivered"]["transcript"][-1]["kind"]) for r in rows[:10]}, {
      (r["delivered"], len(r["messages"]), r["thread"] - r["parent"]) for r in rows[10:]}')sh"),
            "{('tool_call', 'text')} {(None, 1, 0)}\n");
}

TEST_F(ToolGateAgents, TheSdksWaitThroughKeepAlives) {
  prepare_sdks("ask");
  EXPECT_EQ(run(R"sh(sdk_client together run -n box -p ~/sdk.toml > ~/out & client=$!
    eventually waiting 10; sleep 4; answer_all approve; wait $client
    grep -cE '^(.*): echo \1$' ~/out)sh"),
            "10\n");
}

class Slow : public ToolGateAgents {};

TEST_F(Slow, ClaudeCodeAndCodexWaitSixMinutesForAnApprovalAndThenAct) {
  expect_both_wait_and_act(360);
}

}  // namespace
}  // namespace paddock::e2e

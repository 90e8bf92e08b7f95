#include <fmt/format.h>

#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Agents : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    if (!has_conda_tools()) GTEST_SKIP() << no_conda_tools;
    arrange(kit + "start_providers");
  }

  static std::string run(const std::string& script) { return ok(kit + script); }
  static Outcome attempt(const std::string& script) { return sh(kit + script); }

  // Has the agent do a task with a budget of just the turns that it takes, side calls included.
  static void expect_task_done(const std::string& key, const std::string& command, int turns) {
    const std::string answer = run(fmt::format(
        "echo 'llm.max_turns = {}' > ~/budget.toml\n"
        "with_key {} paddock run -n box -p ~/budget.toml -- {} 'RUN: expr 9000 + 87 | tee -a made'",
        turns, key, command));
    EXPECT_THAT(answer, AllOf(HasSubstr("The tool said"), HasSubstr("9087")));
    EXPECT_EQ(ok("cat made"), "9087\n");
    EXPECT_EQ(ok("paddock log box | grep -E 'refused|failed' || true"), "");
    EXPECT_EQ(ok("paddock history --json box | wc -l"), fmt::format("{}\n", turns));
    EXPECT_EQ(run("usage_stored"), run("usage_reported"));
    expect_call_and_result_linked();
  }

  static void expect_call_and_result_linked() {
    const std::string thread = ok(R"sh(paddock history --json box | query '*(
      (r is rows[-1], part["kind"], "expr 9000" in part["text"], "9087" in part["text"])
      for r in rows if r["turn"] in (rows[-1]["parent"], rows[-1]["turn"])
      for part in r["transcript"] if part["kind"].startswith("tool_"))')sh");
    EXPECT_EQ(thread, "(False, 'tool_call', True, False) (True, 'tool_result', False, True)\n")
        << ok("paddock history box");
  }

  static void expect_stop_at_budget(const std::string& key) {
    const std::string before = run("usage_reported");
    // Without Paddock's own lines, what is left is the agent's.
    const Outcome stopped = attempt("set -o pipefail; with_key " + key +
                                    " paddock resume box 2>&1 | grep -v ^paddock:");
    EXPECT_NE(stopped.code, 0);
    EXPECT_THAT(stopped.out, testing::ContainsRegex("budget of [23] turns is spent"));
    EXPECT_EQ(run("usage_reported"), before);
    EXPECT_EQ(ok("cat made"), "9087\n");
  }

  static void prepare_sdks() {
    ok(R"sh(cat > ~/sdk.toml <<END
extends = ["claude", "codex", "gemini"]
files.read = ["$AGENTS", "$SOURCE/tests/e2e/providers"]
env.AGENTS = "$AGENTS"
END)sh");
  }

  // What sdk_client.mjs prints if every conversation gives `line`, in which {0} is its name.
  static std::string in_every_dialect(const std::string& line) {
    std::string lines;
    for (const char* dialect : {"anthropic", "chat", "responses", "chained", "gemini"}) {
      for (const char* mode : {"whole", "streamed"}) {
        lines +=
            fmt::format(fmt::runtime("{0}: " + line + "\n"), fmt::format("{}-{}", dialect, mode));
      }
    }
    return lines;
  }

 private:
  static inline const std::string kit = "source $SOURCE/tests/e2e/providers/host.sh\n";
};

TEST_F(Agents, ClaudeCodeFinishesATaskAndStopsAtItsBudget) {
  expect_task_done("CLAUDE_CODE_OAUTH_TOKEN", "claude --dangerously-skip-permissions -p", 2);
  expect_stop_at_budget("CLAUDE_CODE_OAUTH_TOKEN");
}

TEST_F(Agents, CodexFinishesATaskAndStopsAtItsBudget) {
  // Its retries of a refusal would only add 6 s.
  expect_task_done("OPENAI_API_KEY", "codex exec -c model_providers.paddock.stream_max_retries=0",
                   2);
  expect_stop_at_budget("OPENAI_API_KEY");
}

TEST_F(Agents, GeminiCliFinishesATaskAndStopsAtItsBudget) {
  expect_task_done("GEMINI_API_KEY", "gemini --yolo -p", 3);
  EXPECT_EQ(ok("upstream_saw '\"google_web_search\" in rows[-1][\"tools\"]'"), "False\n");
  expect_stop_at_budget("GEMINI_API_KEY");
}

TEST_F(Agents, OpenCodeFinishesATaskAndStopsAtItsBudget) {
  expect_task_done("ANTHROPIC_API_KEY", "opencode run", 3);
  expect_stop_at_budget("ANTHROPIC_API_KEY");
}

TEST_F(Agents, OpenCodeTakesAnOpenAiKey) {
  expect_task_done("OPENAI_API_KEY", "opencode run", 3);
}

TEST_F(Agents, OpenCodeTakesAGeminiKey) {
  expect_task_done("GEMINI_API_KEY", "opencode run", 3);
}

TEST_F(Agents, ClaudeCodeAndCodexOpenAtTheirPromptInATerminal) {
  run(R"sh(term_start
    keys "PATH=$AGENTS/.bin:\$PATH; ANTHROPIC_API_KEY=\$KEY paddock run -n a -- claude; clear" Enter
    shows 'shift.tab to cycle'
    paddock stop a
    eventually fails on_screen 'shift.tab to cycle'
    keys "CODEX_API_KEY=\$KEY paddock run -n b -- codex 'Say this'" Enter
    shows 'Heard: '
    for name in a b; do fails logged $name net.refused; done)sh");
}

TEST_F(Agents, TheSdksSendOnlyNewMessagesAcrossARestart) {
  prepare_sdks();
  EXPECT_EQ(run("sdk_client call run -n box -p ~/sdk.toml"), in_every_dialect("echo {0}"));
  EXPECT_EQ(run("sdk_client answer resume box"),
            in_every_dialect("The tool said: done; Heard: RUN: echo {0} | done | more"));
  EXPECT_EQ(run("usage_stored"), run("usage_reported"));
  // Each conversation's last request has the first reply's call, and what the provider signed.
  EXPECT_EQ(ok(R"sh(upstream_saw '*(
      (r["body"].count("echo "), any(s in r["body"] for s in ("signed", "sealed", "c2lnbmVk")))
      for r in rows[11::2])')sh"),
            "(2, True) (2, True) (2, False) (2, False) (2, True) (2, True) (2, True) (2, True) "
            "(2, True) (2, True)\n");
}

TEST_F(Agents, AnSdksOwnRetryAppendsOnce) {
  prepare_sdks();
  EXPECT_EQ(run("sdk_client busy run -n box -p ~/sdk.toml"),
            in_every_dialect("Heard: BUSY; Heard: BUSY | more"));
  EXPECT_EQ(ok("upstream_saw '[r[\"status\"] for r in rows] == [529, 200, 200] * 10'"), "True\n");
  EXPECT_EQ(run("usage_stored"), run("usage_reported"));
}

TEST_F(Agents, GeminisKeyMayBeInTheQuery) {
  const auto ask = [](const std::string& key) {
    return run(R"sh(with_key GEMINI_API_KEY paddock run -p gemini -- sh -c 'curl -sS \
      -d "{\"contents\":[{\"parts\":[{\"text\":\"hi\"}]}]}" \
      https://generativelanguage.googleapis.com/v1beta/models/m:generateContent?key=)sh" +
               key + "'");
  };
  EXPECT_THAT(ask("$GEMINI_API_KEY"), HasSubstr("Heard: hi"));
  EXPECT_THAT(ask("somebody-elses-made-up-key"), HasSubstr("not this sandbox's placeholder"));
}

TEST_F(Agents, AGatewaysKeyDoesNotGoToTheProvider) {
  const std::string codex = " with_key OPENAI_API_KEY paddock run -p codex ";
  const std::string gemini = " with_key GEMINI_API_KEY paddock run -p gemini -- true";
  const std::string gateway = "OPENAI_BASE_URL=https://api.example/v1";
  EXPECT_THAT(attempt(gateway + codex + "-- true").err, HasSubstr("OPENAI_BASE_URL is set"));
  EXPECT_THAT(attempt("GOOGLE_GEMINI_BASE_URL=https://api.example" + gemini).err,
              HasSubstr("GOOGLE_GEMINI_BASE_URL is set"));
  run("OPENAI_BASE_URL=https://api.openai.com/v1" + codex + "-- true");
  run(gateway + " with_key GEMINI_API_KEY paddock run -p opencode -- true");
  // Codex does not read the variable itself.
  ok("echo 'env.OPENAI_BASE_URL = \"https://api.example/v1\"' > ~/gateway.toml");
  EXPECT_EQ(run(gateway + codex + "-p ~/gateway.toml -- grep base_url /etc/codex/config.toml"),
            "base_url = \"https://api.example/v1\"\n");
}

TEST_F(Agents, FirstSettingsReplaceNothingAndFollowNoLink) {
  ok(R"sh(mkdir ~/outside
    paddock run -n box -p gemini -p claude -- sh -ec '
      grep -q gemini-api-key ~/.gemini/settings.json; echo mine > ~/.gemini/settings.json
      rm -r ~/.claude.json ~/.gemini/policies
      ln -s ~/outside/state ~/.claude.json; ln -s ~/outside ~/.gemini/policies')sh");
  EXPECT_EQ(ok("paddock resume box -- sh -c 'cat ~/.gemini/settings.json'"), "mine\n");
  EXPECT_EQ(ok("ls -A ~/outside"), "");
}

}  // namespace
}  // namespace paddock::e2e

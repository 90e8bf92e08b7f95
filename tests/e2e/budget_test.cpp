#include "e2e/metering.h"

namespace paddock::e2e {
namespace {

TEST_F(Metering, FiftyParallelCallsPassACapOnTurnsByNone) {
  start("max_turns = 7");
  EXPECT_EQ(rush(), "7 200 43 402");
  EXPECT_EQ(sent(), "7");
}

TEST_F(Metering, FiftyParallelCallsPassACapOnTokensOrCostByOneAtMost) {
  start("max_total_tokens = 2100");
  EXPECT_EQ(rush(), "11 200 39 402");
  EXPECT_EQ(spent("tokens"), "2200");
  EXPECT_NE(ok("cat $SCRATCH/most"), "1");

  // Each call costs $0.0018.
  ok("paddock rm -f box");
  start("max_cost_usd = 0.01");
  EXPECT_EQ(rush(), "6 200 44 402");
  EXPECT_EQ(spent("cost_usd"), "0.0108");
}

TEST_F(Metering, ASpentBudgetIsA402ThatCanBeRaisedWhileRunning) {
  start("max_turns = 1");
  EXPECT_EQ(inside("M=overloaded status ''; status '{}'"), "529 200 ");
  EXPECT_THAT(inside("ask '{}' '' -i"),
              AllOf(HasSubstr(" 402 "), HasSubstr("x-should-retry: false"),
                    HasSubstr("billing_error"), HasSubstr("paddock budget box --max-turns N")));
  EXPECT_THAT(
      inside("curl -sS https://allowed.example/v1/messages/count_tokens -d '{\"messages\":[]}'"),
      HasSubstr("input_tokens"));
  EXPECT_THAT(sh("paddock budget box --max-turns 0").err, HasSubstr("max"));
  ok("paddock budget box --max-turns 2");
  EXPECT_EQ(inside("status '{}'; status '{}'"), "200 402 ");
  ok("paddock stop -f box");
  EXPECT_THAT(sh("paddock resume box -- bash ask '{}'").err,
              HasSubstr("budget of 2 turns is spent"));
}

TEST_F(Metering, ADailyCapCoversAllOfACallersSandboxesAndOutlastsThem) {
  ok("mkdir -p -m 700 $PADDOCK_HOME; echo 'daemon.max_daily_tokens = 400' > "
     "$PADDOCK_HOME/daemon.toml");
  start("", "first");
  EXPECT_EQ(inside("status \"$full\"", "first"), "200 ");
  ok("paddock rm -f first");
  start();
  EXPECT_THAT(inside("status \"$full\"; ask \"$full\""),
              AllOf(StartsWith("200 "), HasSubstr("daily cap of 400 tokens")));
  ok("echo 'daemon.max_daily_tokens = 500' > $PADDOCK_HOME/daemon.toml; kill -HUP $(daemon_status "
     "pid);"
     "eventually grep -q reloaded $PADDOCK_HOME/daemon.log");
  EXPECT_EQ(inside("status \"$full\""), "200 ");
}

TEST_F(Metering, AnUnknownModelIsNeverFreeUnlessItIsGivenAPrice) {
  start("[[llm.prices]]\nmodels = 'local-*'\ninput = 0\noutput = 0");
  inside("M=local-llama status \"$full\"");
  EXPECT_EQ(spent("cost_usd"), "0.0");
  inside("M=mystery status \"$full\"");
  EXPECT_EQ(spent("cost_usd"), "0.009");
}

TEST_F(Metering, AnAbandonedStreamAndACrashAreCharged) {
  start();
  const std::string stall =
      R"sh(: > got; paddock exec box -- env M=stalls bash ask '' '"stream":true,' > got &
    eventually grep -q message_delta got; )sh";
  ok(stall + "kill $!; eventually logged box 'llm.charged.*abandoned'");
  EXPECT_EQ(spent("turns"), "1");
  const int abandoned = std::stoi(spent("tokens"));
  EXPECT_GE(abandoned, 17);
  ok(stall + "kill_daemon; paddock ls");
  EXPECT_EQ(spent("turns"), "2");
  EXPECT_GT(std::stoi(spent("tokens")) - abandoned, 200);
  EXPECT_EQ(spent("calls_under_way") + ok("paddock history --json box"), "0");
}

TEST_F(Metering, WhatCannotBeMeteredIsRefused) {
  start(
      "models = ['claude-*']\nhosted_tools = ['web_search']\nunmetered = ['POST "
      "allowed.example/v1/images/**']");
  const auto code = [](const std::string& arguments) {
    return inside("curl -sS --http1.1 -o /dev/null -w '%{http_code}' https://allowed.example" +
                  arguments);
  };
  EXPECT_EQ(code("/v1/responses -H 'Connection: Upgrade' -H 'Upgrade: websocket'"), "426");
  for (const std::string refused :
       {"/v1/messages/batches -d {}", "/v1/batches -d {}", "/v1/chat/completions",
        "/v1/batches -H 'X-HTTP-Method-Override: POST'", "/v1/batches%3F/v1/files -d {}",
        "/v1/messages?fields=content -d {}"}) {
    EXPECT_EQ(code(refused), "403") << refused;
  }
  EXPECT_EQ(code("/v1/Responses/resp_of_another"), "404");
  EXPECT_EQ(
      inside(R"sh(M=gpt-5 status '{}'; status '{}' '"tools":[{"type":"web_fetch_20250910"}],')sh"),
      "403 403 ");
  EXPECT_EQ(sent(), "0");

  for (const std::string allowed :
       {"/v1/models", "/.well-known/x", "/v1/images/generations -d {}", "/v1/files -d x"}) {
    EXPECT_EQ(code(allowed), "200") << allowed;
  }
  EXPECT_EQ(inside(R"sh(status '{}' '"tools":[{"type":"web_search_20250305"}],')sh"), "200 ");
}

TEST_F(Metering, ALocalModelOnAForwardedPortIsRecorded) {
  EXPECT_EQ(ok(R"sh(
    printf 'network.forward = [11434]\nllm.hosts = ["localhost:11434"]\nllm.max_turns = 1' > ~/p.toml
    node -e 'require("http").createServer((_, reply) => reply.end(JSON.stringify({usage: {prompt_tokens: 3, completion_tokens: 4},
      choices: [{message: {role: "assistant", content: "hi"}}]}))).listen(11434, "127.0.0.1")' &
    eventually curl -so /dev/null localhost:11434
    paddock run -n box -p ~/p.toml -- curl -sS -o /dev/null -o /dev/null -w '%{http_code} ' \
      -d '{"model":"llama","messages":[]}' {localhost,127.0.0.1}:11434/v1/chat/completions)sh"),
            "200 402 ");
  EXPECT_EQ(spent("tokens"), "7");
}

}  // namespace
}  // namespace paddock::e2e

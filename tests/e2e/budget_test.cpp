#include <iostream>

#include "base/files.h"
#include "base/text.h"
#include "e2e/harness.h"

namespace paddock::e2e {
namespace {

class Metering : public EndToEnd {
 protected:
  void SetUp() override {
    EndToEnd::SetUp();
    if (IsSkipped()) return;
    start_upstream();
    ok(R"sh(cp $SOURCE/tests/e2e/model_clients.py .; cat > ask <<'END'
# ask ORDERS [MORE_BODY [CURL_ARGUMENT...]], with $M for the model and $T for the text
orders=$1 more=${2:-}; shift; shift
exec curl -sSN https://allowed.example/v1/messages ${orders:+-H "X-Test: $orders"} "$@" -d "{$more\"max_tokens\":100,
  \"model\":\"${M:-claude-sonnet-4-5}\",\"messages\":[{\"role\":\"user\",\"content\":\"${T:-hi}\"}]}"
END)sh");
  }

  // `llm` is more of the profile's [llm] table.
  static void start(const std::string& llm = "", const std::string& name = "box") {
    ok("cat > ~/p.toml <<'END'\nnetwork.allow = ['allowed.example']\n[llm]\nhosts = "
       "['allowed.example']\n" +
       llm + "\nEND\npaddock run -d -n " + name + " -p ~/p.toml -- sleep 230");
  }

  static std::string inside(const std::string& script, const std::string& name = "box") {
    return ok("paddock exec " + name + " -- bash -c " + shell_quote(R"sh(
      ask() { bash ask "$@"; }; status() { ask "$1" "${2:-}" -o /dev/null -w '%{http_code} ' "${@:3}"; }
      full='{"usage": {"input_tokens": 100, "output_tokens": 100}, "delay": 0.1}'
      )sh" + script));
  }

  static std::string spent(const std::string& field, const std::string& name = "box") {
    return ok("api /v1/sandboxes/" + name + "/budget | query 'rows[0][\"" + field +
              "\"], end=\"\"'");
  }

  static std::string sent() { return ok("upstream_saw 'len(rows), end=\"\"'"); }

  // How many of 50 calls at once are answered, and how many refused for their budget.
  static std::string rush() {
    return inside(
        R"sh(for i in $(seq 50); do status "$full" & done | tr ' ' '\n' | sort | uniq -c | xargs echo -n)sh");
  }
};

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
        "/v1/batches -H 'X-HTTP-Method-Override: POST'", "/v1/batches%3F/v1/files -d {}", "/v1/messages?fields=content -d {}"}) {
    EXPECT_EQ(code(refused), "403") << refused;
  }
  EXPECT_EQ(code("/v1/Responses/resp_of_another"), "404");
  EXPECT_EQ(
      inside(R"sh(M=gpt-5 status '{}'; status '{}' '"tools":[{"type":"web_fetch_20250910"}],')sh"),
      "403 403 ");
  EXPECT_EQ(sent(), "0");

  for (const std::string allowed :
       {"/v1/models", "/v1/images/generations -d {}", "/v1/files -d x"}) {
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

class Conversations : public Metering {
 protected:
  static std::string said() {
    return inside(R"sh(curl -sS paddock.internal/conversations/c |
      python3 -c 'import json, sys; print(*(m["content"] for m in json.load(sys.stdin)["messages"] if m["role"] == "user"), end="")')sh");
  }
};

TEST_F(Conversations, ARetryAppendsOnceAndARepetitionAgain) {
  start();
  const std::string ask = "ask '{}' '' -H 'Paddock-Conversation: c' -H x-stainless-retry-count:";
  const std::string first = inside(ask + "0");
  EXPECT_EQ(inside(ask + "1"), first);
  EXPECT_EQ(said() + sent(), "hi1");
  inside(ask + "0");
  EXPECT_EQ(said(), "hi hi");

  // The repetition's first attempt fails, so its retry is the one that counts.
  inside(
      "ask '' '' -H 'Paddock-Conversation: c' -H x-stainless-retry-count:0 | grep authentication");
  inside(ask + "1");
  EXPECT_EQ(said(), "hi hi hi");

  // An attempt that never arrived is told from the last turn by its parent.
  inside(ask + "0 -H 'Paddock-Parent: 3'; " + ask + "1 -H 'Paddock-Parent: 4'");
  EXPECT_EQ(said(), "hi hi hi hi hi");
}

TEST_F(Conversations, AKeyMakesOneTurnHoweverOftenAndWheneverItIsSent) {
  start();
  const std::string keyed = " '' -H 'Paddock-Conversation: c' -H 'Idempotency-Key: k'";
  EXPECT_EQ(inside("for i in 1 2 3; do status \"$full\"" + keyed + " & done; wait"),
            "200 200 200 ");
  inside("T=next status '{}' '' -H 'Paddock-Conversation: c'");
  ok("kill_daemon");
  EXPECT_THAT(inside("ask '{}'" + keyed + " -i"),
              AllOf(HasSubstr("paddock-turn: 1"), HasSubstr("paddock-replayed")));
  EXPECT_EQ(inside("T=other status '{}'" + keyed), "409 ");
  EXPECT_EQ(said() + sent(), "hi next2");
}

TEST_F(Conversations, ShowsTheCallsThatAwaitAResult) {
  start();
  const std::string pending = "curl -sS paddock.internal/conversations/c | grep -o '\"pending.*'";
  inside(R"sh(T='RUN: ls' ask '{}' '"tools":[{"name":"Bash"}],' -H 'Paddock-Conversation: c')sh");
  EXPECT_EQ(
      inside(pending),
      R"("pending_tool_calls":[{"id":"toolu_1","name":"Bash","arguments":"{\"command\":\"ls\"}"}]})"
      "\n");
  inside(
      R"sh(curl -sS https://allowed.example/v1/messages -H 'Paddock-Conversation: c' -H 'X-Test: {}' -d '{"model":"m",
    "messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"x"}]}]}')sh");
  EXPECT_EQ(inside(pending), "\"pending_tool_calls\":[]}\n");
}

TEST_F(Conversations, CompactionStartsABranchAndKeepsTheOldOne) {
  start();
  const std::string ask = " status '{}' '' -H 'Paddock-Conversation: c';";
  inside("T=one" + ask + "T=two" + ask);
  const auto compact = [](const std::string& more) {
    return inside(
        R"sh(curl -sS -o /dev/null -w '%{http_code}' paddock.internal/conversations/c/compact \
      -d '{"messages":[{"role":"user","content":"summary"}],)sh" +
        more + "}'");
  };
  EXPECT_EQ(compact(R"("parent":1)") + compact(R"("kep":2)"), "409400");
  EXPECT_EQ(compact(R"("parent":2,"keep":2)"), "200");
  inside("T=three" + ask);
  EXPECT_EQ(said(), "summary two three");
  EXPECT_THAT(ok("paddock history box --request 3"),
              AllOf(HasSubstr("summary"), Not(HasSubstr("one"))));
  EXPECT_THAT(inside("curl -sS 'paddock.internal/conversations/c?turn=2'"), HasSubstr("\"one\""));
  EXPECT_EQ(inside(R"sh(printf '{"keep":9,"messages":[{"role":"user","content":"%020000000d"}]}' 0 > big
    for _ in 1 2; do curl -sS -o /dev/null -w '%{http_code} ' paddock.internal/conversations/c/compact -d @big; done)sh"), "200 413 ");
}

TEST_F(Conversations, ACompressedRequestIsRecordedAndGoesOnAsItCame) {
  start();
  EXPECT_EQ(
      inside(R"sh(echo '{"model":"m","messages":[{"role":"user","content":"packed"}]}' | zstd > body
    echo '{"status":200,"content_type":"application/json","response":"{\"content\":[]}"}' > exchange
    curl -sS https://allowed.example/v1/messages -H 'Content-Encoding: zstd' -H 'X-Test: {"recorded":0}' --data-binary @body)sh"),
      "{\"content\":[]}");
  EXPECT_EQ(
      ok(R"sh(upstream_saw 'rows[0]["headers"]["content-encoding"], rows[0]["headers"]["content-length"]')sh"),
      ok("echo zstd $(wc -c < body)"));
  EXPECT_THAT(ok("paddock history box"), HasSubstr("packed"));
}

TEST_F(Conversations, AResponseOfAnotherSandboxCannotBeContinued) {
  start();
  start("", "other");
  const std::string respond = R"sh(
    echo '{"status":200,"content_type":"application/json","response":"{\"id\":\"resp_1\",\"status\":\"completed\",\"output\":[]}"}' > exchange
    respond() { curl -sS https://allowed.example/v1/responses -H 'X-Test: {"recorded":0}' -d "{\"model\":\"m\",$1}"; }; )sh";
  const std::string next = R"sh(respond '"input":"second","previous_response_id":"resp_1"')sh";
  inside(respond + R"sh(respond '"input":"first"')sh");
  EXPECT_THAT(inside(respond + next, "other"), HasSubstr("previous_response_not_found"));
  inside(respond + next);
  EXPECT_THAT(
      ok("upstream_saw 'len(rows), rows[-1][\"body\"]'"),
      AllOf(StartsWith("2 "), HasSubstr("first"), HasSubstr("second"), Not(HasSubstr("resp_1"))));
}

TEST_F(Conversations, EveryRecordedExchangePassesUnchangedAndIsStoredWithItsUsage) {
  const std::string recordings = world().source + "/../shared/data/recordings";
  if (!is_folder(recordings)) GTEST_SKIP() << recordings << " is absent";
  arrange("cp -r " + shell_quote(recordings) + " recorded; chmod -R a+rX recorded");
  start("hosted_tools = ['*']");
  const std::string expected = inside("python3 model_clients.py recordings recorded");
  EXPECT_GT(split(expected, "\n").size(), 200U);
  EXPECT_EQ(
      ok(R"sh(paddock history --json box | query '"\n".join(json.dumps([u["input_tokens"] + u["cache_read_tokens"]
    + u["cache_write_tokens"], u["output_tokens"]]) for u in (row["usage"] for row in rows))')sh"),
      expected);
}

TEST_F(Conversations, TwoHundredKillsOfTheDaemonLoseNoTurnAndRepeatNone) {
  start();
  std::cout << ok(R"sh(
    paddock exec box -- sh -c '(until [ -e begin ]; do sleep 0.05; done
      python3 model_clients.py survivor > seen 2> complaints; touch ended) >/dev/null 2>&1 &'
    kill_daemon; touch begin
    for _ in $(seq 200); do
      paddock daemon 2>/dev/null & echo $! > $SCRATCH/next.pid; mv $SCRATCH/next.pid $SCRATCH/daemon.pid
      wait $! 2>/dev/null || true
    done
    paddock ls >/dev/null; eventually test -e ended; cat complaints >&2; [ ! -s complaints ]
    paddock history --json box | query '"\n".join(row["messages"][-1]["content"] for row in rows)' | diff - seen >&2
    [ $(wc -l < $SCRATCH/kills) = 200 ]
    sort $SCRATCH/kills | uniq -c
    echo "$(wc -l < seen) turns; $(paddock log box | grep -c llm.replayed) replays of a committed reply")sh");
}

}  // namespace
}  // namespace paddock::e2e

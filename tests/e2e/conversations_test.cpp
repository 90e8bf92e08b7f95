#include <iostream>

#include "base/files.h"
#include "e2e/metering.h"

namespace paddock::e2e {
namespace {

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
  EXPECT_EQ(
      inside(R"sh(printf '{"keep":9,"messages":[{"role":"user","content":"%020000000d"}]}' 0 > big
    for _ in 1 2; do curl -sS -o /dev/null -w '%{http_code} ' paddock.internal/conversations/c/compact -d @big; done)sh"),
      "200 413 ");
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

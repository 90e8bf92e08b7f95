#include "e2e/metering.h"

namespace paddock::e2e {
namespace {

class ToolGateWire : public Metering {
 protected:
  static void start_with(const std::string& action) {
    start("[[tools]]\nname = 'Bash'\naction = '" + action + "'");
  }

  static inline const std::string kit = R"sh(source $SOURCE/tests/e2e/providers/host.sh
    call() { paddock exec box -- env T='RUN: ls' bash ask '{}' '"tools":[{"name":"Bash"}],' \
      -H 'Paddock-Conversation: c' -H 'Idempotency-Key: k'; }
    stored() { paddock exec box -- curl -sS paddock.internal/conversations/c; }
  )sh";
};

TEST_F(ToolGateWire, ARestartLeavesAWaitingCallWithheldAndItsReplayAsksAgain) {
  start_with("ask");
  EXPECT_THAT(ok(kit + R"sh(call > ~/first 2>&1 &
    eventually waiting 1; stored
    kill_daemon; wait; stored; cat ~/first)sh"),
              AllOf(HasSubstr("has not been allowed"), Not(HasSubstr("toolu_"))));
  EXPECT_THAT(ok(kit + "call & eventually waiting 1; answer_all approve; wait"),
              HasSubstr("toolu_"));
  EXPECT_THAT(ok(kit + "stored"), AllOf(HasSubstr("toolu_"), Not(HasSubstr("Paddock did not"))));
  EXPECT_EQ(sent(), "1");
}

TEST_F(ToolGateWire, ADenialIsReplayedAsItWasAndHistoryShowsBothSides) {
  start_with("deny");
  const std::string first = ok(kit + "call");
  EXPECT_THAT(first,
              AllOf(HasSubstr("denies it"), HasSubstr("end_turn"), Not(HasSubstr("tool_use"))));
  EXPECT_EQ(ok(kit + "call"), first);
  EXPECT_THAT(ok("paddock history box"),
              AllOf(HasSubstr("tool call Bash"), HasSubstr("the agent got: Paddock did not")));
  EXPECT_EQ(ok(R"sh(paddock stop box; paddock rm box
    in_database 'SELECT count(*) FROM deliveries')sh"),
            "0\n");
}

TEST_F(ToolGateWire, TheProvidersStoredCopyOfAResponsePassesTheGateToo) {
  start_with("deny");
  const auto fetch = [](const std::string& tool) {
    return inside("tool=" + tool + R"sh(
      python3 -c 'import json, sys; print(json.dumps({"status": 200, "content_type": "application/json",
        "response": json.dumps({"id": "resp_1", "status": "completed", "output": [
          {"type": "function_call", "call_id": "c", "name": sys.argv[1], "arguments": "{}"}]})}))' $tool > exchange
      get() { curl -sS -H 'X-Test: {"recorded":0}' "$@"; }
      get https://allowed.example/v1/responses -d '{"model":"m","input":"hi"}' > /dev/null
      get https://allowed.example/v1/responses/resp_1)sh");
  };
  EXPECT_THAT(fetch("Bash"), AllOf(HasSubstr("denies it"), Not(HasSubstr("function_call"))));
  EXPECT_THAT(fetch("Read"), HasSubstr("function_call"));
}

}  // namespace
}  // namespace paddock::e2e

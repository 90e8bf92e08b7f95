#include "llmproxy/dialect_testing.h"
#include "llmproxy/gated_body.h"
#include "llmproxy/tool_results.h"
#include "store/stored.h"
#include "support/fake_gate.h"

namespace paddock::llmproxy {
namespace {

// Text, then a call of FIRST and one of "good". Single quotes stand for double ones.
// NOLINTBEGIN(bugprone-suspicious-missing-comma): long events span two lines
const StringMap streams{
    {"anthropic",
     data_events(
         {"{'type':'message_start','message':{'content':[]}}",
          "{'type':'content_block_start','index':0,'content_block':{'type':'text','text':'Hi'}}",
          "{'type':'content_block_start','index':1,'content_block':{'type':'tool_use','name':'"
          "FIRST','input':{}}}",
          "{'type':'content_block_delta','index':1,'delta':{'partial_json':'[111]'}}",
          "{'type':'content_block_start','index':2,'content_block':{'type':'tool_use','name':'good'"
          ",'input':{}}}",
          "{'type':'content_block_delta','index':2,'delta':{'partial_json':'[222]'}}",
          "{'type':'message_delta','delta':{'stop_reason':'tool_use'}}",
          "{'type':'message_stop'}"})},
    {"openai-chat",
     data_events(
         {"{'choices':[{'delta':{'content':'Hi'}}]}",
          "{'choices':[{'delta':{'tool_calls':[{'index':0,'function':{'name':'FIRST','arguments':'["
          "1'}}]}}]}",
          "{'choices':[{'delta':{'tool_calls':[{'index':1,'function':{'name':'good','arguments':'["
          "222]'}}]}}]}",
          "{'choices':[{'delta':{'tool_calls':[{'index':0,'function':{'arguments':'11]'}}]}}]}",
          "{'choices':[{'finish_reason':'tool_calls'}]}", "[DONE]"})},
    {"openai-responses",
     data_events(
         {"{'type':'response.output_item.done','output_index':0,'item':{'role':'assistant','"
          "content':'Hi'}}",
          "{'type':'response.output_item.added','output_index':1,'item':{'type':'function_call','"
          "call_id':'a','name':'FIRST'}}",
          "{'type':'response.function_call_arguments.delta','output_index':1,'delta':'[111]'}",
          "{'type':'response.output_item.done','output_index':1,'item':{'type':'function_call','"
          "call_id':'a','name':'FIRST','arguments':'[111]'}}",
          "{'type':'response.output_item.done','output_index':2,'item':{'type':'custom_tool_call','"
          "call_id':'b','name':'good','input':'[222]'}}",
          "{'type':'response.completed','response':{'output':[]}}"})},
    {"gemini", data_events({"{'candidates':[{'content':{'parts':[{'text':'Hi'}]}}]}",
                            "{'candidates':[{'content':{'parts':[{'functionCall':{'name':'FIRST','"
                            "args':[111]},'thoughtSignature':'c2ln'}]}}]}",
                            "{'candidates':[{'content':{'parts':[{'functionCall':{'name':'good','"
                            "args':[222]}}]},'finishReason':'STOP'}]}"})}};
// NOLINTEND(bugprone-suspicious-missing-comma)

std::string json(const std::string& text) {
  return replace_all(text, "'", "\"");
}

std::string stream_in_dialect(const std::string& dialect, const std::string& first) {
  return json(replace_all(streams.at(dialect), "FIRST", first));
}

WireReply wire(const std::string& dialect, const std::string& text) {
  return {dialect_named(dialect), text.starts_with("data:"), json(text)};
}

class ToolGate : public store::History {
 protected:
  // What the client gets, with "|" where the gate first heard of a call.
  std::string through(const std::string& dialect, const std::string& stream, size_t split,
                      bool breaks = false) {
    const auto handover = std::make_shared<Handover>(
        Handover{context, *dialect_named(dialect), std::make_shared<Cancellation>()});
    handover->is_recording = breaks;
    const auto body = gated_stream(
        http::resumed_body(stream.substr(0, split), http::string_body(stream.substr(split))),
        handover);
    std::string got;
    gate.heard.clear();
    loop.run(drain(*body, got));
    return got;
  }

  Task<> drain(http::Body& body, std::string& got) const {
    for (bool marked = false;;) {
      const auto piece = co_await body.read();
      if (!piece || piece->empty()) break;
      if (!gate.heard.empty() && !std::exchange(marked, true)) got += '|';
      got += *piece;
    }
  }

  Task<> reserve(int& status, std::string grant = "") {
    Cancellation never;
    const Payer payer{"a", "a", "me", false, grant};
    const store::Charge most{"crash", "m"};
    const auto outcome =
        co_await ledger.reserve(payer, profile.llm, most, most.amount(), never, Duration::zero());
    status = std::holds_alternative<Denial>(outcome) ? std::get<Denial>(outcome).status : 200;
  }

  Loop loop;
  Workers workers{loop, 1};
  store::Database& database = *db;
  store::Store store{loop, std::move(db)};
  config::DaemonConfig config;
  policy::Profile profile;
  Ledger ledger{loop, store, config};
  FakeGate gate;
  NoFiles files;
  Context context{loop, workers, ledger, profile, {store, "a"}, {"a"}, gate, files};
};

TEST_F(ToolGate, AllowedCallsAreHeldAndThenPassUnchangedAtEverySplit) {
  for (const auto& entry : streams) {
    const std::string stream = stream_in_dialect(entry.first, "fine");
    const size_t call = stream.rfind("data:", stream.find("fine"));
    for (size_t split = 1; split < stream.size(); ++split) {
      ASSERT_EQ(through(entry.first, stream, split),
                stream.substr(0, call) + "|" + stream.substr(call));
      ASSERT_EQ(gate.heard, "fine[111]good[222]");
    }
  }
}

TEST_F(ToolGate, ADeniedCallGivesWayToANoticeAndTheOtherGoesOn) {
  for (const auto& entry : streams) {
    const std::string got =
        replace_all(through(entry.first, stream_in_dialect(entry.first, "bad"), 9), "|", "");
    EXPECT_THAT(got, AllOf(HasSubstr(R"(tool \"bad\" run: no.)"), Not(HasSubstr("11]"))));
    const WireReply reply{dialect_named(entry.first), true, got};
    const Calls calls = *reply.calls();
    ASSERT_EQ(calls.size(), 1U) << got;
    EXPECT_EQ(calls[0].name + calls[0].arguments, "good[222]");
    EXPECT_EQ(why(reply.messages()), "ok");
  }
  EXPECT_THAT(through("openai-chat", stream_in_dialect("openai-chat", "bad"), 9),
              HasSubstr(json("{'index':0,'function':{'name':'good'")));
  EXPECT_THAT(through("gemini", stream_in_dialect("gemini", "bad"), 9),
              HasSubstr(json("[222]},'thoughtSignature':'c2ln'")));
}

TEST_F(ToolGate, AReplyThatBreaksOffReleasesNoCall) {
  for (const auto& entry : streams) {
    EXPECT_THAT(through(entry.first, stream_in_dialect(entry.first, "fine"), 9, true),
                AllOf(HasSubstr("Hi"), HasSubstr("broke off"), Not(HasSubstr("fine"))));
  }
}

TEST_F(ToolGate, TheClientIsKeptAliveWhileArgumentsTrickleIn) {
  struct Trickle final : http::Body {
    Task<Result<std::string_view>> read() override {
      if (next == 3) co_await sleep_for(keep_alive_interval);
      co_return next < events.size() ? std::string_view(events[next++].raw) : std::string_view();
    }
    Events events = events_in(stream_in_dialect("anthropic", "fine"));
    size_t next = 0;
  };
  const auto handover = std::make_shared<Handover>(
      Handover{context, *dialect_named("anthropic"), std::make_shared<Cancellation>()});
  const auto body = gated_stream(std::make_unique<Trickle>(), handover);
  std::string got;
  loop.run(drain(*body, got));
  EXPECT_THAT(got, HasSubstr("\"ping\"}\n\n|"));
}

TEST_F(ToolGate, SpellingsOfACallMustAgree) {
  const std::string stream = stream_in_dialect("openai-responses", "fine");
  const std::string differing = replace_all(stream, json("'delta':'[111]'"), json("'delta':'[3]'"));
  EXPECT_THAT(through("openai-responses", differing, 9),
              AllOf(HasSubstr("differs from one event"), Not(HasSubstr("fine"))));
}

TEST_F(ToolGate, ArgumentsThatWereCutOffAreJudgedAsTheyAre) {
  through("anthropic", replace_all(stream_in_dialect("anthropic", "fine"), "[222]", "[22"), 9);
  EXPECT_EQ(gate.heard, "fine[111]good[22");
}

TEST_F(ToolGate, RarerShapesOfACallAreFoundAndRemoved) {
  for (const WireReply& reply :
       {wire("openai-chat",
             "{'choices':[{'message':{'function_call':{'name':'x','arguments':'[1]'}},'finish_"
             "reason':'function_call'}]}"),
        wire("openai-chat",
             "{'choices':[{'message':{}},{'index':1,'message':{'tool_calls':[{'custom':{'name':'x',"
             "'input':'[1]'}}]},'finish_reason':'tool_calls'}]}"),
        wire("openai-responses",
             "{'output':[{'type':'local_shell_call','call_id':'c','action':{'command':[1]}}]}"),
        wire("openai-responses", "{'output':[{'type':'novelty','call_id':'c','what':[1]}]}"),
        wire("anthropic",
             "{'content':[{'type':'tool_use','name':'x','input':[1]}],'stop_reason':'tool_use'}"),
        wire("gemini",
             "[{'candidates':[{'content':{'parts':[{'functionCall':{'name':'x','args':[1]}}]}}]}"
             "]")}) {
    const Calls calls = *reply.calls();
    ASSERT_EQ(calls.size(), 1U) << reply.bytes;
    EXPECT_THAT(calls[0].arguments, HasSubstr("[1]"));
    EXPECT_THAT(reply.without({"Refused"})->bytes,
                AllOf(HasSubstr("Refused"), Not(testing::ContainsRegex("\\[1\\]|_call|tool_use"))));
  }
}

TEST_F(ToolGate, OnlyNewResultsGoOnTheTimeline) {
  const Strings texts{
      json("{'role':'assistant','tool_calls':[{'id':'c','function':{'name':'x'}}]}"),
      json("{'role':'tool','tool_call_id':'c','content':'" + std::string(300, 'a') + "'}")};
  const std::vector<std::string_view> messages(texts.begin(), texts.end());
  const auto events = tool_results(*dialect_named("openai-chat"), messages, 1);
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(to_text(contract::encode(events[0])),
            json("{'call':'c','tool':'x','bytes':300,'text':'" + std::string(200, 'a') + "'}"));
  EXPECT_THAT(tool_results(*dialect_named("openai-chat"), messages, 0), IsEmpty());
}

TEST_F(ToolGate, AReplyHasAtMostAThousandCalls) {
  const auto calls = [](size_t count) {
    const Strings blocks(count, "{'type':'tool_use','name':'x','input':{}}");
    return wire("anthropic", "{'content':[" + join(blocks, ",") + "]}").calls();
  };
  EXPECT_EQ(calls(1000)->size(), 1000U);
  EXPECT_EQ(why(calls(1001)), "the reply has over 1000 tool calls");
}

TEST_F(ToolGate, OnlyTheLastThousandResultsGoOnTheTimeline) {
  Strings texts(1001);
  for (size_t n = 0; n < texts.size(); ++n)
    texts[n] = fmt::format(R"({{"role":"tool","tool_call_id":"{}","content":"a"}})", n);
  const std::vector<std::string_view> messages(texts.begin(), texts.end());
  const auto events = tool_results(*dialect_named("openai-chat"), messages, messages.size());
  ASSERT_EQ(events.size(), 1000U);
  EXPECT_EQ(events.front().call, "1");
  EXPECT_EQ(events.back().call, "1000");
}

TEST_F(ToolGate, ALedgerAdmitsNothingForACallerOrAGrantThatIsGone) {
  const auto status_under = [&](const std::string& grant) {
    int status = 0;
    loop.run(reserve(status, grant));
    return status;
  };
  config.launcher = "/launcher.sock";
  config.profiles = {{"chat", {}}, {"other", {}}};
  config.callers["me"].profiles = {"chat"};
  EXPECT_EQ(status_under("chat"), 200);
  EXPECT_EQ(status_under("other"), 403);
  config.callers.clear();
  EXPECT_EQ(status_under("chat"), 403);
}

TEST_F(ToolGate, ALedgerThatCouldNotBeOpenedRefusesCallsUntilItCanBe) {
  ASSERT_TRUE(database.script("ALTER TABLE replies RENAME TO elsewhere"));
  EXPECT_FALSE(ledger.open(database));
  int status = 0;
  loop.run(reserve(status));
  EXPECT_EQ(status, 503);
  ASSERT_TRUE(database.script("ALTER TABLE elsewhere RENAME TO replies"));
  loop.run(reserve(status));
  EXPECT_EQ(status, 200);
}

}  // namespace
}  // namespace paddock::llmproxy

#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

const Dialect& chat() {
  return *dialect_named("openai-chat");
}
const Dialect& responses() {
  return *dialect_named("openai-responses");
}

// The message that these deltas make, from a server that sends no [DONE].
std::string message_from(const Strings& deltas) {
  Strings chunks;
  for (const std::string& delta : deltas)
    chunks.push_back(fmt::format(R"({{"choices":[{{"delta":{}}}]}})", delta));
  chunks.emplace_back(R"({"choices":[{"finish_reason":"stop"}]})");
  const auto reply = assemble(chat(), ": working\n\n" + data_events(chunks));
  return reply ? reply->messages.at(0) : why(reply);
}

TEST(OpenAiChat, AStreamIsMadeToReportUsage) {
  EXPECT_EQ(chat().for_metering(R"({"stream":true,"t":1.10})"),
            R"({"stream":true,"t":1.10,"stream_options":{"include_usage":true}})");
  EXPECT_EQ(chat().for_metering(R"({"stream_options":{"x":1,"include_usage":false},"stream":1})"),
            R"({"stream_options":{"x":1,"include_usage":true},"stream":1})");
  EXPECT_EQ(chat().for_metering(R"({"stream":true,"streamOptions":{"includeUsage":true}})"),
            R"({"stream":true,"stream_options":{"include_usage":true}})");
  for (const char* body : {"{}", R"({"stream":false})",
                           R"({"stream":true,"stream_options":{"include_usage":true}})"}) {
    EXPECT_FALSE(chat().for_metering(body)) << body;
  }
}

TEST(OpenAiChat, OnlyAChunkOfUsageThatNobodyAskedForIsHidden) {
  for (const bool added : {true, false}) {
    const auto assembler = chat().new_assembler(added);
    EXPECT_EQ(*take(*assembler, R"({"choices":[],"usage":null})"), Progress::Open);
    EXPECT_EQ(
        *take(
            *assembler,
            R"({"choices":[{"index":1,"delta":{"content":"xy"},"finish_reason":"stop"},{"index":0,"delta":{"content":"a\n"},"finish_reason":""}]})"),
        Progress::Open);
    EXPECT_EQ(assembler->output_bytes(), 4U);
    EXPECT_EQ(
        *take(*assembler,
              R"({"choices":[{"delta":{},"finish_reason":"length"}],"usage":{"prompt_tokens":3}})"),
        Progress::Ending);
    EXPECT_EQ(assembler->usage_so_far().input, 3);
    EXPECT_EQ(
        *take(
            *assembler,
            R"({"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":4,"cache_write_tokens":1},"completion_tokens_details":{"reasoning_tokens":2}}})"),
        added ? Progress::Unasked : Progress::Ending);
    EXPECT_EQ(*take(*assembler, "[DONE]"), Progress::Complete);
    const auto reply = assembler->finish();
    EXPECT_EQ(reply->usage, (store::Usage{5, 5, 4, 1, 0, 2}));
    EXPECT_THAT(reply->messages, ElementsAre(R"({"role":"assistant","content":"a\n"})"));
    EXPECT_EQ(reply->stop_reason, "length");
  }
}

TEST(OpenAiChat, ToolCallsAreToldApartHoweverTheyAreNumbered) {
  const std::string expected =
      R"({"role":"assistant","content":null,"tool_calls":[{"id":"a","function":{"name":"f","arguments":"[1.10]"},"type":"function"},)"
      R"({"id":"b","function":{"name":"f","arguments":"{}"},"type":"function"}]})";
  const auto call = [](const char* index, const char* rest) {
    return fmt::format(R"({{"role":"assistant","tool_calls":[{{{}{}}}]}})", index, rest);
  };
  const char* start = R"("id":"a","function":{"name":"f","arguments":"[1."})";
  const char* more = R"("id":"","function":{"arguments":"10]"})";
  const char* second = R"("id":"b","function":{"name":"f","arguments":"{}"})";
  const char* zero = R"("index":0,)";
  EXPECT_EQ(message_from({call(zero, start), call(R"("index":1,)", second), call(zero, more)}),
            expected);
  EXPECT_EQ(message_from({call(zero, start), call(zero, more), call(zero, second)}), expected);
  EXPECT_EQ(message_from({call("", start), call("", more), call("", second)}), expected);
}

TEST(OpenAiChat, ReasoningAndUnknownFieldsSurviveAStream) {
  EXPECT_EQ(
      message_from(
          {R"({"reasoning_content":"a","reasoning_details":[{"type":"t","text":"a","format":"f"}]})",
           R"({"reasoning_content":"b","reasoning_details":[{"type":"t","text":"b","format":"f","signature":"s\/"}]})",
           R"({"reasoning_details":[{"type":"e","data":"x"},{"type":"e","data":"y"}]})",
           R"({"content":"\ud83d","extra":{"n":1.10}})", R"({"content":"\ude42","refusal":null})"}),
      R"({"role":"assistant","content":"\ud83d\ude42","reasoning_content":"ab","reasoning_details":[{"type":"t","text":"ab","format":"f","signature":"s\/"},{"type":"e","data":"x"},{"type":"e","data":"y"}],"extra":{"n":1.10}})");
}

TEST(OpenAiChat, TheProvidersErrorIsNotAnUnreadableEvent) {
  const auto assembler = chat().new_assembler(false);
  EXPECT_EQ(take(*assembler, R"({"error":{"message":"m"}})").error().kind, Fault::Failed);
  EXPECT_EQ(take(*assembler, "{").error().kind, Fault::Invalid);
  EXPECT_EQ(why(take(*assembler, R"({"error":null,"choices":[]})")), "ok");
}

TEST(OpenAiChat, UsageIsKeptWithinRange) {
  const auto reply = [](const char* usage, Operation operation = Operation::Generate) {
    return *chat().parse_reply(
        operation, fmt::format(R"({{"choices":[{{"message":{{}}}}],"usage":{}}})", usage));
  };
  EXPECT_EQ(reply(R"({"prompt_tokens":-5,"completion_tokens":99999999999999999999})").usage,
            (store::Usage{0, 1'000'000'000'000}));
  EXPECT_EQ(reply(R"({"prompt_tokens":2,"prompt_tokens_details":{"cached_tokens":3}})").usage,
            (store::Usage{0, 0, 3}));
  EXPECT_EQ(reply(R"({"prompt_tokens":2,"completion_tokens":1,"total_tokens":9})").usage,
            (store::Usage{2, 7}));
  EXPECT_EQ(reply(R"({"total_tokens":9})", Operation::Meter).usage, (store::Usage{9}));
  EXPECT_TRUE(reply(R"({"prompt_tokens":0})").has_usage);
  EXPECT_FALSE(reply("null").has_usage);
}

TEST(OpenAiChat, EarlierMessagesComeOnceAndWithoutMarkers) {
  const Strings earlier = {
      R"({"role":"system","content":[{"type":"text","text":"s","cache_control":{}}]})",
      R"( {"role":"user","content":"u"})", message_from({"{}"})};
  EXPECT_EQ(
      *chat().with_earlier(
          R"({"messages":[{"role":"system","content":"s"},{"role":"system","content":"t"},{"role":"user","content":"u"},{"role":"system","content":"s"}],"t":1.10})",
          earlier),
      R"({"messages":[{"role":"system","content":[{"type":"text","text":"s"}]},{"role":"user","content":"u"},{"role":"system","content":"t"},{"role":"user","content":"u"},{"role":"system","content":"s"}],"t":1.10})");
}

TEST(OpenAiChat, ASystemPromptDoesNotPileUpAfterACompaction) {
  const std::string user = R"({"role":"user","content":"u"})";
  const std::string system = R"({"role":"system","content":"s"})";
  const std::string body = R"({"messages":[)" + system + "," + user + "]}";
  const std::string wanted = R"({"messages":[)" + join({user, system, user}, ",") + "]}";
  EXPECT_EQ(*chat().with_earlier(body, {user}), wanted);
  EXPECT_EQ(*chat().with_earlier(body, {user, system}), wanted);
}

TEST(OpenAiChat, ComparesAndShowsCalls) {
  const std::string call =
      R"({"role":"assistant","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{\"b\":1}"}}]})";
  EXPECT_EQ(
      chat().normalize(call),
      chat().normalize(
          R"({"content":"","refusal":null,"role":"assistant","tool_calls":[{"type":"function","id":"a","function":{"name":"f","arguments":"{ \"b\": 1 }"}}]})"));
  EXPECT_NE(chat().normalize(call), chat().normalize(replace_all(call, "1", "2")));
  EXPECT_EQ(to_text(chat().transcribe(call)),
            R"([{"role":"assistant","kind":"tool_call","text":"{\"b\":1}","name":"f","id":"a"}])");
  EXPECT_EQ(to_text(chat().transcribe(R"({"role":"tool","tool_call_id":"a","content":"r"})")),
            R"([{"role":"tool","kind":"tool_result","text":"r","id":"a"}])");
}

TEST(OpenAiResponses, ItemsComeFromTheirOwnEventsAndThenFromTheLast) {
  const auto reply = assemble(
      responses(),
      data_events(
          {R"({"type":"response.created","response":{"id":"r","status":"in_progress","tools":[{"name":"echoed"}],"output":[]}})",
           R"({"type":"response.output_item.done","output_index":1,"item":{"id":"b","type":"reasoning","encrypted_content":"first"}})",
           R"({"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},"output":[{"id":"a","type":"web_search_call"},{"id":"b","type":"reasoning","encrypted_content":"again"},{"id":"c","type":"message"}],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4},"output_tokens":3}}})"}));
  ASSERT_EQ(why(reply), "ok");
  EXPECT_THAT(reply->messages,
              ElementsAre(HasSubstr("web_search_call"), HasSubstr("first"), HasSubstr("message")));
  EXPECT_EQ(reply->usage, (store::Usage{5, 3, 4, 0, 0, 0, 1}));
  EXPECT_TRUE(reply->has_usage);
  EXPECT_EQ(reply->id, "r");
  EXPECT_EQ(reply->stop_reason, "max_output_tokens");
  EXPECT_THAT(reply->details, Not(HasSubstr("echoed")));
}

TEST(OpenAiResponses, AQueuedReplyIsEmptyAndAFailedOneIsAnError) {
  const auto queued = responses().parse_reply(
      Operation::Generate, R"({"status":"queued","error":null,"output":[],"usage":null})");
  EXPECT_FALSE(queued->has_usage);
  ASSERT_EQ(queued->messages.size(), 1U);
  EXPECT_EQ(*responses().with_earlier("{}", queued->messages), "{}");
  EXPECT_EQ(responses()
                .parse_reply(Operation::Generate, R"({"status":"failed","output":[]})")
                .error()
                .kind,
            Fault::Failed);
  const auto assembler = responses().new_assembler(false);
  EXPECT_EQ(*take(*assembler, R"({"type":"response.output_text.delta","delta":"abc"})"),
            Progress::Open);
  EXPECT_EQ(
      take(*assembler, R"({"type":"response.failed","response":{"usage":{"input_tokens":2}}})")
          .error()
          .kind,
      Fault::Failed);
  EXPECT_EQ(assembler->usage_so_far().input, 2);
  EXPECT_EQ(assembler->output_bytes(), 3U);
}

TEST(OpenAiResponses, EarlierItemsReplaceTheReference) {
  EXPECT_EQ(
      *responses().with_earlier(
          R"({"previous_response_id":"r","input":"c","t":1.10})",
          {R"("a")",
           R"({"type":"function_call_output","output":[{"text":"b","prompt_cache_breakpoint":{}}]})"}),
      R"({"input":[{"role":"user","content":"a"},{"type":"function_call_output","output":[{"text":"b"}]},{"role":"user","content":"c"}],"t":1.10})");
}

TEST(OpenAiResponses, OnlyReasoningThatTheProviderTakesIsResent) {
  const std::string bare = R"({"type":"reasoning","id":"r"})";
  const std::string sealed = R"({"type":"reasoning","id":"r","encrypted_content":"e"})";
  const std::string call = R"({"type":"function_call","id":"f"})";
  const auto resent = [](const char* body, const Strings& earlier) {
    return to_text(member(*parse_json(*responses().with_earlier(body, earlier)), "input"));
  };
  EXPECT_EQ(resent("{}", {bare, call}), fmt::format("[{},{}]", bare, call));
  EXPECT_EQ(resent(R"({"store":false})", {sealed, call}), fmt::format("[{},{}]", sealed, call));
  EXPECT_EQ(resent(R"({"store":false})", {bare, call}), R"([{"type":"function_call"}])");
  EXPECT_EQ(resent("{}", {sealed, R"("a")", sealed}), R"([{"role":"user","content":"a"}])");
}

TEST(OpenAiResponses, ComparesAndShowsItems) {
  const Dialect& dialect = responses();
  EXPECT_EQ(
      dialect.normalize(R"("a")"),
      dialect.normalize(
          R"({"type":"message","id":"m","role":"user","content":[{"type":"input_text","text":"a"}]})"));
  EXPECT_NE(dialect.normalize(R"({"type":"reasoning","encrypted_content":"a"})"),
            dialect.normalize(R"({"type":"reasoning","encrypted_content":"b"})"));
  EXPECT_EQ(to_text(dialect.transcribe(
                R"({"type":"custom_tool_call","id":"i","call_id":"c","name":"exec","input":"x"})")),
            R"([{"role":"assistant","kind":"tool_call","text":"x","name":"exec","id":"c"}])");
  EXPECT_EQ(
      to_text(dialect.transcribe(R"({"type":"web_search_call","id":"i","action":{}})")),
      R"([{"role":"assistant","kind":"tool_call","text":"{}","name":"web_search","id":"i","hosted":true}])");
}

}  // namespace
}  // namespace paddock::llmproxy

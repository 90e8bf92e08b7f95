#include "llmproxy/dialects/anthropic.h"

#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

const Dialect& dialect() {
  return anthropic_dialect();
}

std::string stream_of(const Strings& events) {
  std::string stream;
  for (const std::string& data : events) {
    stream += fmt::format("event: {}\ndata: {}\n\n", split(data, "\"").at(3), data);
  }
  return stream;
}

TEST(Anthropic, ARequestIsCutWithoutLosingAByte) {
  for (const char* body :
       {R"({"model":"m","messages":[]})", R"({"messages":[{"a":"],"},{"b":[1]}],"model":"m"})",
        "\n{ \"model\" : \"m\", \"mess\\u0061ges\" : [\n  {\"a\": 1.50} ,\n  \"x\" , 7\n ] }\n"}) {
    const auto request = dialect().parse_request("/v1/messages", body);
    ASSERT_EQ(why(request), "ok");
    EXPECT_EQ(request->model, "m");
    EXPECT_EQ(request->parts.joined(), body);
  }
  for (const char* body : {"", "[]", "{}", R"({"messages":"x"})", R"({"messages":[{})",
                           R"({"messages":[],"messages":[]})"}) {
    EXPECT_FALSE(dialect().parse_request("/v1/messages", body)) << body;
  }
}

TEST(Anthropic, AStreamBecomesTheMessageThatAClientWouldResend) {
  const std::string stream = stream_of(
      {R"({"type":"message_start","message":{"id":"i","content":[],"usage":{"input_tokens":5,"cache_read_input_tokens":9,"output_tokens":1}}})",
       R"({"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}})",
       R"({"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"old"}})",
       R"({"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"s/g"}})",
       R"({"type":"ping"})",
       R"({"type":"content_block_start","index":1,"content_block":{"type":"text","text":"","new":1}})",
       R"({"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"a\ud83d"}})",
       R"({"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"\ude42"}})",
       R"({"type":"content_block_delta","index":1,"delta":{"type":"citations_delta","citation":{"n":1}}})",
       R"({"type":"content_block_start","index":2,"content_block":{"type":"tool_use","input":{}}})",
       R"({"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"z\":1.10,"}})",
       R"({"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"\"a\":12345678901234567890123}"}})",
       R"({"type":"content_block_start","index":3,"content_block":{"type":"tool_use","input":{}}})",
       R"({"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"cut"}})",
       R"({"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":null,"output_tokens":40}})",
       R"({"type":"message_stop"})"});
  for (const size_t piece_size : {1, 7, 100000}) {
    const auto reply = assemble(dialect(), stream, piece_size);
    ASSERT_EQ(why(reply), "ok");
    EXPECT_EQ(
        reply->messages.at(0),
        R"({"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s/g"},)"
        R"({"type":"text","text":"a\ud83d\ude42","new":1,"citations":[{"n":1}]},)"
        R"({"type":"tool_use","input":{"z":1.10,"a":12345678901234567890123}},)"
        R"({"type":"tool_use","input":{}}]})");
    EXPECT_EQ(reply->stop_reason, "max_tokens");
    EXPECT_THAT((std::array{reply->usage.input, reply->usage.output, reply->usage.cache_read}),
                ElementsAre(5, 40, 9));
  }
  EXPECT_THAT(
      why(assemble(dialect(),
                   stream_of({R"({"type":"error","error":{"type":"overloaded_error"}})"}), 9)),
      HasSubstr("overloaded_error"));
}

TEST(Anthropic, SpellingsOfOneMessageNormaliseAlike) {
  const std::string plain = dialect().normalize(R"({"role":"user","content":"hi"})");
  EXPECT_EQ(
      dialect().normalize(
          R"({"content":[{"text":"h\u0069","citations":null,"type":"text","cache_control":{}}],"role":"user"})"),
      plain);
  EXPECT_NE(dialect().normalize(R"({"role":"assistant","content":"hi"})"), plain);
  EXPECT_NE(dialect().normalize(R"({"role":"user","content":"ho"})"), plain);
}

TEST(Anthropic, ResendingDropsCacheMarkersAndEmptyRepliesAndNothingElse) {
  EXPECT_EQ(
      *dialect().with_earlier(
          R"({"messages":[{"cache_control":{}}]})",
          {R"({"role":"user","content":[{"type":"tool_result","cache_control":{},"content":[{"text":"cache_control","cache_control":{}}]},{"input":{"cache_control":1.0}}]})",
           R"({"role":"assistant","content":[]})",
           R"({"role":"assistant","content":[{"thinking":""}]})"}),
      R"({"messages":[{"role":"user","content":[{"type":"tool_result","content":[{"text":"cache_control"}]},{"input":{"cache_control":1.0}}]},{"role":"assistant","content":[{"thinking":""}]},{"cache_control":{}}]})");
}

TEST(Anthropic, IterationsThatTheTotalsLeaveOutAreExtra) {
  const auto reply = dialect().parse_reply(
      Operation::Generate,
      R"({"content":[],"usage":{"input_tokens":1,"cache_creation_input_tokens":5,"cache_creation":{"ephemeral_1h_input_tokens":4},"iterations":[)"
      R"({"type":"compaction","input_tokens":2},{"type":"message","input_tokens":1},{"type":"advisor_message","model":"a","output_tokens":3}]}})");
  using Extra = std::pair<std::string, store::Usage>;
  EXPECT_EQ(reply->usage, (store::Usage{1, 0, 0, 5, 4}));
  EXPECT_THAT(reply->extra_usage, ElementsAre(Extra{"", {2}}, Extra{"a", {0, 3}}));
  EXPECT_FALSE(dialect().parse_reply(Operation::Generate, R"({"content":[]})")->has_usage);
}

}  // namespace
}  // namespace paddock::llmproxy

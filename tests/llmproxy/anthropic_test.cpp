#include "llmproxy/anthropic.h"

#include "support/testing.h"

namespace paddock::llmproxy {
namespace {

const Dialect& dialect() {
  return anthropic_dialect();
}

Result<store::Reply> assemble(std::string_view stream, size_t piece_size) {
  http::SseSplitter splitter;
  const auto assembler = dialect().new_assembler(false);
  for (size_t at = 0; at < stream.size(); at += piece_size) {
    splitter.feed(stream.substr(at, piece_size));
    while (const auto event = splitter.next()) {
      ASSIGN(const Progress progress, assembler->take(*event));
      if (progress == Progress::Complete) return assembler->finish();
    }
  }
  return fail("the stream did not end");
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
    const auto request = dialect().parse_request("", body);
    ASSERT_EQ(why(request), "ok");
    EXPECT_EQ(request->model, "m");
    EXPECT_EQ(request->parts.joined(), body);
  }
  for (const char* body : {"", "[]", "{}", R"({"messages":"x"})", R"({"messages":[{})",
                           R"({"messages":[],"messages":[]})"}) {
    EXPECT_FALSE(dialect().parse_request("", body)) << body;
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
    const auto reply = assemble(stream, piece_size);
    ASSERT_EQ(why(reply), "ok");
    EXPECT_EQ(
        reply->messages[0],
        R"({"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s/g"},)"
        R"({"type":"text","text":"a\ud83d\ude42","new":1,"citations":[{"n":1}]},)"
        R"({"type":"tool_use","input":{"z":1.10,"a":12345678901234567890123}},)"
        R"({"type":"tool_use","input":{}}]})");
    EXPECT_EQ(reply->stop_reason, "max_tokens");
    EXPECT_THAT((std::array{reply->usage.input, reply->usage.output, reply->usage.cache_read}),
                ElementsAre(5, 40, 9));
  }
  EXPECT_THAT(
      why(assemble(stream_of({R"({"type":"error","error":{"type":"overloaded_error"}})"}), 9)),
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

void check_recorded(const Json& exchange) {
  const Json& sent = member(exchange, "request");
  const std::string body = sent.is_string() ? text_of(exchange, "request") : to_text(sent);
  EXPECT_EQ(dialect().parse_request("", body)->parts.joined(), body);
  const std::string text = text_of(exchange, "response");
  const bool streamed = contains(text_of(exchange, "content_type"), "event-stream");
  const auto reply =
      streamed ? assemble(text, 61) : dialect().parse_reply(Operation::Generate, text);
  ASSERT_EQ(why(reply), "ok");
  EXPECT_TRUE(parse_json(reply->messages[0]) && parse_json(reply->details));
  EXPECT_THAT(reply->stop_reason, Not(IsEmpty()));
  EXPECT_THAT(replace_all(text, " ", ""),
              HasSubstr(fmt::format("\"output_tokens\":{}", reply->usage.output)));
}

// Recordings of real traffic are not part of the project, and are looked for beside it.
TEST(Anthropic, ReadsRecordedTraffic) {
  const Strings files = expand_glob("../shared/data/recordings/anthropic/*.json");
  if (files.empty()) GTEST_SKIP() << "there are no recordings";
  int checked = 0;
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const Json exchanges = *parse_json(*read_file(file, 1U << 26U));
    for (const Json& exchange : exchanges.get_array()) {
      const std::string path = split(text_of(exchange, "target"), "?").at(0);
      if (dialect().operation(path) != Operation::Generate || number_of(exchange, "status") != 200)
        continue;
      check_recorded(exchange);
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace paddock::llmproxy

#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy {
namespace {

const Dialect& gemini() {
  return *dialect_named("gemini");
}

TEST(Gemini, TextIsJoinedButNotAcrossThoughtsOrSignatures) {
  Strings chunks;
  for (const char* part :
       {R"({"text":"a","thought":true})", R"({"text":"b","thought":true})", R"({"text":"c"})",
        R"({"text":"d"})", R"({"text":"","thoughtSignature":"s\/"})", R"({"text":"e"})",
        R"({"functionCall":{"args":{"n":1.10}}})", R"({"text":""})"}) {
    chunks.push_back(fmt::format(
        R"({{"candidates":[{{"content":{{"parts":[{}]}}}}],"usageMetadata":{{"promptTokenCount":10}}}})",
        part));
  }
  EXPECT_EQ(why(assemble(gemini(), data_events(chunks))), "the stream did not end");
  chunks.emplace_back(
      R"({"candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":["q","r"]}}],"usageMetadata":{"cachedContentTokenCount":4,"toolUsePromptTokenCount":1,"candidatesTokenCount":3,"thoughtsTokenCount":2}})");
  for (const auto& reply :
       {assemble(gemini(), data_events(chunks)),
        gemini().parse_reply(Operation::Generate, fmt::format("[{}]", join(chunks, ",\r\n")))}) {
    ASSERT_EQ(why(reply), "ok");
    EXPECT_THAT(
        reply->messages,
        ElementsAre(
            R"({"role":"model","parts":[{"text":"ab","thought":true},{"text":"cd"},{"text":"","thoughtSignature":"s\/"},{"text":"e"},{"functionCall":{"args":{"n":1.10}}}]})"));
    EXPECT_EQ(reply->usage, (store::Usage{7, 5, 4, 0, 0, 2, 2}));
    EXPECT_EQ(reply->stop_reason, "STOP");
  }
}

TEST(Gemini, ABlockedPromptEndsTheStreamAndIsNotResent) {
  const auto reply =
      assemble(gemini(), data_events({R"({"promptFeedback":{"blockReason":"SAFETY"}})"}));
  ASSERT_EQ(why(reply), "ok");
  EXPECT_EQ(reply->stop_reason, "SAFETY");
  EXPECT_FALSE(reply->has_usage);
  EXPECT_EQ(*gemini().with_earlier(R"({"contents":{"n":2}})", {R"({"n":1})", reply->messages[0]}),
            R"({"contents":[{"n":1},{"n":2}]})");
}

TEST(Gemini, AWrappedRequestGetsTheEarlierMessages) {
  const std::string signed_only =
      R"({"role":"model","parts":[{"text":"","thoughtSignature":"s"}]})";
  EXPECT_EQ(
      *gemini().with_earlier(R"({"generate_content_request":{"contents":[{}]}})", {signed_only}),
      fmt::format(R"({{"generate_content_request":{{"contents":[{},{{}}]}}}})", signed_only));
}

TEST(Gemini, EmbeddingsNeedNoCandidate) {
  const char* body = R"({"embedding":{"values":[0.5]}})";
  EXPECT_FALSE(gemini().parse_reply(Operation::Meter, body)->has_usage);
  EXPECT_THAT(why(gemini().parse_reply(Operation::Generate, body)), HasSubstr("no candidate"));
}

TEST(Gemini, SignaturesAreComparedAsBytes) {
  const std::string given =
      R"({"role":"model","parts":[{"functionCall":{"name":"f","args":{"a_b":1}},"thoughtSignature":"+/8="}]})";
  const std::string normal = gemini().normalize(given);
  EXPECT_EQ(
      gemini().normalize(
          R"({"parts":[{"thought_signature":"-_8","function_call":{"id":"i","args":{"a_b":1},"name":"f"}}],"role":"model"})"),
      normal);
  EXPECT_NE(gemini().normalize(replace_all(given, "+/8=", "+/4=")), normal);
  EXPECT_NE(gemini().normalize(replace_all(given, "a_b", "aB")), normal);
  EXPECT_EQ(
      to_text(gemini().transcribe(given)),
      R"([{"role":"assistant","kind":"tool_call","text":"{\"a_b\":1}","name":"f","id":"f"}])");
}

}  // namespace
}  // namespace paddock::llmproxy

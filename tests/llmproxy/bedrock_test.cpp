#include "base/crypto.h"
#include "http/aws_events.h"
#include "llmproxy/bedrock/framing.h"
#include "llmproxy/dialect_testing.h"

namespace paddock::llmproxy::bedrock {
namespace {

using namespace std::string_literals;

std::string chunk(std::string_view json) {
  return http::frame_aws_event({{{":message-type", "event"},
                                 {":event-type", "chunk"},
                                 {":content-type", "application/json"}},
                                fmt::format(R"({{"bytes":"{}"}})", base64_encode(json))});
}

std::string exception(const std::string& name, const std::string& payload) {
  return http::frame_aws_event({{{":message-type", "exception"},
                                 {":exception-type", name},
                                 {":content-type", "application/json"}},
                                payload});
}

Task<> read_into(Result<std::string>& whole, http::Body& body) {
  whole = co_await http::read_whole(&body, mib);
}

Result<std::string> all_of(std::unique_ptr<http::Body> body) {
  Result<std::string> whole = std::string();
  Loop().run(read_into(whole, *body));
  return whole;
}

std::string there_and_back(const std::string& frames) {
  return *all_of(framed(unframed(http::string_body(frames))));
}

TEST(Bedrock, ReadsHeadersOfEveryType) {
  http::AwsEventSplitter splitter;
  // Made with Python's struct and zlib.
  const auto frame = base64_decode(
      "AAAAZgAAAE+VMwGFAWEAAWIBAWMCMQFkAzIyAWUENDQ0NAFmBTg4ODg4ODg4AWcGAAJ6egFoBwAE"
      "dGV4dAFpCDg4ODg4ODg4AWoJdXV1dXV1dXV1dXV1dXV1dXBheWxvYWQF3yle");
  for (const char byte : frame.value_or("")) {
    EXPECT_EQ(*splitter.next(), std::nullopt);
    splitter.feed({&byte, 1});
  }
  EXPECT_EQ(*splitter.next(), (http::AwsEvent{{{"h", "text"}}, "payload"}));
  EXPECT_TRUE(splitter.is_between_frames());
}

TEST(Bedrock, AnyChangedBitAndAnyCutAreNoticed) {
  const std::string frame = chunk(R"({"type":"ping"})");
  EXPECT_EQ(*all_of(unframed(http::string_body(frame))),
            "event: ping\ndata: {\"type\":\"ping\"}\n\n");
  for (size_t at = 0; at < frame.size(); ++at) {
    std::string damaged = frame;
    damaged[at] ^= 4;
    EXPECT_THAT(why(all_of(unframed(http::string_body(damaged)))),
                HasSubstr(at < 12 ? "lengths fail their checksum" : "frame fails its checksum"));
    EXPECT_THAT(why(all_of(unframed(http::string_body(frame + frame.substr(0, at))))),
                HasSubstr(at == 0 ? "ok" : "ends within a frame"));
  }
}

TEST(Bedrock, AnOversizedFrameIsRefusedByItsFirstBytes) {
  for (const size_t size : {24 * mib, (24 * mib) + 1}) {
    http::AwsEventSplitter splitter;
    splitter.feed(http::frame_aws_event({{}, std::string(size, 'x')}).substr(0, 12));
    EXPECT_THAT(why(splitter.next()), HasSubstr(size == 24 * mib ? "ok" : "no frame can have"));
  }
}

TEST(Bedrock, EventsAndExceptionsComeBackAsTheyWere) {
  const std::string frames =
      chunk(R"({"type":"message_stop","amazon-bedrock-invocationMetrics":{"a":1.50}})") +
      chunk(R"({"type":"error","error":{"type":"overloaded_error","message":"busy"}})") +
      http::frame_aws_event({{{":message-type", "event"},
                              {":event-type", "news"},
                              {":content-type", "application/json"}},
                             "{}"}) +
      exception("modelStreamErrorException", R"({"message":"no","originalStatusCode":500})");
  EXPECT_EQ(there_and_back(frames), frames);
  EXPECT_EQ(there_and_back(chunk("{\"type\":\r\n\"ping\"}")), chunk(R"({"type":  "ping"})"));
}

TEST(Bedrock, PaddocksOwnErrorsAreExceptions) {
  const std::string event = dialect_named("anthropic")->error_event("lost");
  EXPECT_EQ(*all_of(framed(http::string_body(": waiting\n\n" + event))),
            chunk(R"({"type":"ping"})") + exception("internalServerException",
                                                    R"({"message":"lost","code":"server_error"})"));
  const std::string first = chunk(R"({"type":"ping"})");
  EXPECT_THAT(there_and_back(first + chunk(R"({"generation":"another vendor's"})")),
              AllOf(testing::StartsWith(first), HasSubstr("internalServerException"),
                    HasSubstr("no event of Anthropic's API"), Not(HasSubstr("vendor"))));
}

TEST(Bedrock, OnlyAnthropicsModelsAreRead) {
  const std::string arn = "arn:aws:bedrock:us-east-1:123456789012:";
  const std::string opaque = arn + "application-inference-profile/a1b2";
  const Dialect* anthropic = dialect_named("anthropic");
  for (const std::string& model : {"anthropic.claude-x-v1:0"s, "us.anthropic.claude-x"s, opaque,
                                   arn + "inference-profile/eu.anthropic.claude-x"}) {
    for (const char* verb : {"invoke", "invoke-with-response-stream"}) {
      const std::string path = fmt::format("/model/{}/{}", model, verb);
      ASSERT_EQ(anthropic->operation(path), Operation::Generate) << path;
      EXPECT_EQ(anthropic->parse_request(path, R"({"anthropic_version":"v","messages":[]})")->model,
                model);
      EXPECT_THAT(why(anthropic->parse_request(path, R"({"messages":[]})")),
                  HasSubstr("only Anthropic's Messages API is metered on Bedrock"));
    }
    EXPECT_EQ(anthropic->operation("/model/" + model + "/count-tokens"), Operation::Free);
    EXPECT_EQ(dialect_for_path("/model/" + model + "/converse"), nullptr);
  }
  for (const std::string& model :
       {"amazon.nova-pro-v1:0"s, arn + "foundation-model/meta.llama", ""s})
    EXPECT_EQ(dialect_for_path("/model/" + model + "/invoke"), nullptr) << model;
  EXPECT_EQ(dialect_for_path("/model/invoke"), nullptr);
}

}  // namespace
}  // namespace paddock::llmproxy::bedrock

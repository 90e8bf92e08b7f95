#include "http/websocket_client.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

using namespace std::string_literals;

// A client's frame as its header and its payload, without the mask between them.
std::string unmasked(const std::string& frame, size_t header_bytes) {
  std::string plain = frame.substr(0, header_bytes);
  for (size_t i = 0; header_bytes + 4 + i < frame.size(); ++i) {
    plain += static_cast<char>(frame[header_bytes + 4 + i] ^ frame[header_bytes + (i % 4)]);
  }
  return plain;
}

// A client whose server answers the handshake, sends `frames` and hangs up.
class WebSocketTalk {
 public:
  using Accept = std::function<std::string(std::string_view key)>;

  explicit WebSocketTalk(std::string frames, Accept accept = websocket_accept)
      : frames_(std::move(frames)),
        accept_(std::move(accept)),
        client_(loop_, [this](Request request) { return answer(std::move(request)); }) {}

  std::string open() { return why(finish(client_.open({}, "/"))); }
  std::string send(std::string_view text) { return why(client_.send(text)); }
  std::string receive() {
    const Result<std::string> message = finish(client_.receive());
    return message ? *message : "error: " + message.error().message;
  }
  std::string sent() { return std::string(*finish(outgoing_->read())); }

 private:
  template <class T>
  static Task<> keep(Task<Result<T>> task, Result<T>& outcome) {
    outcome = co_await std::move(task);
  }

  // Nothing here has to wait, so any loop will do.
  template <class T>
  static Result<T> finish(Task<Result<T>> task) {
    Result<T> outcome = fail("it did not finish");
    Loop().run(keep(std::move(task), outcome));
    return outcome;
  }

  Task<Result<Response>> answer(Request request) {
    outgoing_ = std::move(request.body);
    Response response{101};
    const std::string accept = accept_(request.headers.get("sec-websocket-key"));
    if (!accept.empty()) response.headers.add("Sec-WebSocket-Accept", accept);
    response.body = string_body(frames_);
    co_return response;
  }

  std::string frames_;
  Accept accept_;
  Loop loop_;
  WebSocketClient client_;
  std::unique_ptr<Body> outgoing_;
};

TEST(WebSocketClient, OpensOnlyOnTheAnswerToItsOwnKey) {
  // The example of RFC 6455.
  const std::string to_another_key = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";
  EXPECT_EQ(websocket_accept("dGhlIHNhbXBsZSBub25jZQ=="), to_another_key);

  EXPECT_EQ(WebSocketTalk("").open(), "ok");
  for (const std::string& accept : {to_another_key, ""s}) {
    WebSocketTalk talk("\x81\x02hi", [&](std::string_view) { return accept; });
    EXPECT_THAT(talk.open(), HasSubstr("Sec-WebSocket-Accept"));
    EXPECT_THAT(talk.receive(), HasSubstr("Sec-WebSocket-Accept"));
  }
}

TEST(WebSocketClient, SendsEachFormOfLength) {
  WebSocketTalk talk("");
  ASSERT_EQ(talk.open(), "ok");
  const std::vector<std::pair<size_t, std::string>> headers{{0, "\x81\x80"},
                                                            {125, "\x81\xFD"},
                                                            {126, "\x81\xFE\0\x7E"s},
                                                            {65535, "\x81\xFE\xFF\xFF"},
                                                            {65536, "\x81\xFF\0\0\0\0\0\x01\0\0"s}};
  for (const auto& [size, header] : headers) {
    const std::string text(size, 'x');
    ASSERT_EQ(talk.send(text), "ok");
    EXPECT_EQ(unmasked(talk.sent(), header.size()), header + text) << size;
  }
}

TEST(WebSocketClient, SaysWhyItCannotSend) {
  WebSocketTalk talk("\x88\0"s);
  ASSERT_EQ(talk.open(), "ok");
  EXPECT_THAT(talk.send(std::string((4 * mib) + 1, 'x')), HasSubstr("would be waiting"));
  EXPECT_EQ(talk.send(std::string(4 * mib, 'x')), "ok");
  EXPECT_THAT(talk.send("x"), HasSubstr("would be waiting"));
  talk.sent();
  EXPECT_EQ(talk.send("x"), "ok");

  EXPECT_EQ(talk.receive(), "error: the server closed the connection");
  EXPECT_EQ(talk.send("x"), "the server closed the connection");
}

TEST(WebSocketClient, JoinsFragmentsAndAnswersAPingBetweenThem) {
  WebSocketTalk talk("\x01\x02he\x89\x01p\x80\x03llo\x81\x01!");
  ASSERT_EQ(talk.open(), "ok");
  EXPECT_EQ(talk.receive(), "hello");
  EXPECT_EQ(unmasked(talk.sent(), 2), "\x8A\x81p");
  EXPECT_EQ(talk.receive(), "!");
  EXPECT_EQ(talk.receive(), "error: the connection ended");
}

TEST(WebSocketClient, RefusesUnsoundFramesAndOverlongMessages) {
  const auto received = [](const std::string& frames) {
    WebSocketTalk talk(frames);
    EXPECT_EQ(talk.open(), "ok");
    return talk.receive();
  };
  for (const std::string& frames : {"\xC1\x01x"s, "\x81\x81\0\0\0\0x"s, "\x80\x01x"s, "\x83\x01x"s,
                                    "\x09\x01x"s, "\x01\x01x\x81\x01x"s}) {
    EXPECT_THAT(received(frames), HasSubstr("cannot be read"));
  }
  const std::string longest = server_frame(Opcode::Text, std::string(4 * mib, 'x'), false);
  EXPECT_EQ(received(longest + "\x80\0"s).size(), 4 * mib);
  EXPECT_THAT(received(longest + "\x80\x01x"), HasSubstr("larger than"));
}

}  // namespace
}  // namespace paddock::http

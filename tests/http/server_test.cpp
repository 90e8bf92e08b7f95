#include "http/server.h"

#include <sys/socket.h>

#include <array>

#include "base/unix_socket.h"
#include "http/codings.h"
#include "http/websocket.h"
#include "http/wire.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

using namespace std::string_literals;

class Counter final : public Handler {
 public:
  Task<Response> handle(Request request) override {
    const auto body = co_await read_whole(request.body.get(), mib);
    co_return make_response(200, "text/plain", body ? "read " + *body : body.error().message);
  }
};

Task<> trickle(int fd, Strings pieces, Duration pause) {
  for (const std::string& piece : pieces) {
    if (send(fd, piece.data(), piece.size(), MSG_NOSIGNAL) < 0) break;
    co_await sleep_for(pause);
  }
}

Task<> serve_one(Fd socket, ServeOptions options) {
  Counter counter;
  const auto stream = std::make_shared<Stream>(std::move(socket));
  co_await serve(stream, counter, options);
}

std::string reply_to(const Strings& pieces, Duration head_time, Duration idle) {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const Fd client(ends[0]);
  Loop loop;
  ServeOptions options{idle, head_time};
  loop.spawn(trickle(client.get(), pieces, 20ms));
  loop.run(serve_one(Fd(ends[1]), options));
  return *read_all(client.get(), mib);
}

TEST(SlowClient, MayTrickleItsBodyButNotItsHeaders) {
  const std::string start = "PUT / HTTP/1.1\r\nConnection: close\r\n";
  Strings fields(20, "X: y\r\n");
  fields.front() = start;
  fields.back() = "\r\n";
  EXPECT_THAT(reply_to(fields, 100ms, 1min),
              AllOf(HasSubstr(" 408 "), HasSubstr("headers took over")));
  EXPECT_THAT(reply_to(fields, 1min, 1min), HasSubstr(" 200 "));

  Strings body(20, "x");
  body.front() = start + "Content-Length: 19\r\n\r\n";
  EXPECT_THAT(reply_to(body, 100ms, 1min), HasSubstr("read " + std::string(19, 'x')));
  body.resize(2);
  EXPECT_THAT(reply_to(body, 1min, 100ms), HasSubstr("no data for"));
}

class Pieces final : public Body {
 public:
  Pieces(std::string text, size_t size) : text_(std::move(text)), size_(size) {}
  Task<Result<std::string_view>> read() override {
    const std::string_view piece = std::string_view(text_).substr(at_, size_);
    at_ += piece.size();
    co_return piece;
  }

 private:
  std::string text_;
  size_t size_;
  size_t at_ = 0;
};

Task<> drain(Body& body, std::string& out) {
  const auto whole = co_await read_whole(&body, 64 * mib);
  out = whole ? *whole : "error: " + whole.error().message;
}

std::string all_of(const std::unique_ptr<Body>& body) {
  std::string out;
  Loop().run(drain(*body, out));
  return out;
}

TEST(Codings, DecodeHoweverTheyAreSplitAndNoticeACut) {
  // "hello\n" as gzip, zlib, bare deflate, brotli and zstd.
  const std::string deflated = "\xCB\x48\xCD\xC9\xC9\xE7\x02\x00"s;
  const std::string gzip =
      "\x1F\x8B\x08\0\0\0\0\0\0\x03"s + deflated + "\x20\x30\x3A\x36\x06\0\0\0"s;
  const std::vector<std::pair<std::string, std::string>> samples{
      {"gzip", gzip},
      {"deflate", "\x78\x9C" + deflated + "\x08\x4B\x02\x1F"},
      {"deflate", deflated},
      {"br", "\x8F\x02\x80hello\n\x03"},
      {"zstd", "\x28\xB5\x2F\xFD\x00\x58\x31\0\0hello\n"s}};
  for (const auto& [coding, coded] : samples) {
    const auto decode = [&name = coding](const std::string& bytes, size_t size) {
      return all_of(*decoded_body(std::make_unique<Pieces>(bytes, size), {name}));
    };
    EXPECT_EQ(decode(coded, 1), "hello\n") << coding;
    EXPECT_EQ(decode(coded, 100), "hello\n") << coding;
    EXPECT_THAT(decode(coded.substr(0, coded.size() - 1), 100), HasSubstr("ends early")) << coding;
    EXPECT_THAT(decode(coded + "\xFF\xFF\xFF\xFF\xFF\xFF", 100), HasSubstr("error: ")) << coding;
  }
  EXPECT_EQ(all_of(*decoded_body(string_body(gzip + gzip), {"gzip"})), "hello\nhello\n");
  EXPECT_FALSE(decoded_body(string_body(""), {"compress"}));
}

// A zstd frame that stores `text` as it is, and asks for a window of 2^`window_log` bytes.
std::string zstd_frame(const std::string& text, int window_log) {
  return "\x28\xB5\x2F\xFD\x00"s + static_cast<char>((window_log - 10) * 8) +
         static_cast<char>(text.size() * 8 + 1) + static_cast<char>(text.size() / 32) + '\0' + text;
}

TEST(Codings, AreAtMostThreeWithAWindowOfEightMebibytes) {
  const std::string thrice = zstd_frame(zstd_frame(zstd_frame("hi", 10), 10), 10);
  EXPECT_EQ(all_of(*decoded_body(string_body(thrice), Strings(3, "zstd"))), "hi");
  EXPECT_EQ(why(decoded_body(string_body(zstd_frame(thrice, 10)), Strings(4, "zstd"))),
            "it has more than 3 content codings");
  EXPECT_EQ(all_of(*decoded_body(string_body(zstd_frame("hi", 23)), {"zstd"})), "hi");
  EXPECT_THAT(all_of(*decoded_body(string_body(zstd_frame("hi", 24)), {"zstd"})),
              HasSubstr("error: "));
}

Task<> read_past_interim(int interim, std::string& outcome) {
  auto pair = make_socket_pair();
  std::string text;
  for (int n = 0; n < interim; ++n) text += "HTTP/1.1 103 Early Hints\r\n\r\n";
  EXPECT_TRUE(write_all(pair->write.get(), text + "HTTP/1.1 204 No Content\r\n\r\n"));
  const auto stream = std::make_shared<Stream>(std::move(pair->read));
  const ReplyOptions options{1min};
  outcome = why(co_await read_response(stream, options));
}

TEST(InterimReplies, AreAtMostAHundred) {
  std::string outcome;
  Loop().run(read_past_interim(100, outcome));
  EXPECT_EQ(outcome, "ok");
  Loop().run(read_past_interim(101, outcome));
  EXPECT_EQ(outcome, "it sent only interim replies");
}

Task<> read_chunked_reply(std::string text, std::string& body, Headers& head, Headers& trailers) {
  auto pair = make_socket_pair();
  EXPECT_TRUE(write_all(pair->write.get(), text));
  const auto stream = std::make_shared<Stream>(std::move(pair->read));
  const ReplyOptions options{1min};
  auto response = co_await read_response(stream, options);
  const auto whole = co_await read_whole(response->body.get(), mib);
  body = whole ? *whole : whole.error().message;
  head = response->headers;
  trailers = response->body->trailers();
}

TEST(Trailers, AreKeptForAReplyAndRefusedOnARequest) {
  const std::string chunks = "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n";
  std::string body;
  Headers head;
  Headers trailers;
  Loop().run(read_chunked_reply("HTTP/1.1 200 OK\r\n" + chunks + "grpc-status: 7\r\n\r\n", body,
                                head, trailers));
  EXPECT_EQ(body, "hi");
  EXPECT_EQ(trailers.get("grpc-status"), "7");
  EXPECT_FALSE(head.has("grpc-status"));

  const std::string request = "PUT / HTTP/1.1\r\nConnection: close\r\n" + chunks;
  EXPECT_THAT(reply_to({request + "\r\n"}, 1min, 1min), HasSubstr("read hi"));
  EXPECT_THAT(reply_to({request + "X: y\r\n\r\n"}, 1min, 1min),
              HasSubstr("trailers on a request are not forwarded"));
}

TEST(WebSocketFrames, KeepTheirShapeThroughAFilter) {
  const auto filtered = [](const std::string& frames, size_t size) {
    const MessageFilter shout = [](std::string_view piece, bool) { return upper(piece); };
    return all_of(filter_messages(std::make_unique<Pieces>(frames, size), shout, shout));
  };
  const auto frames_with = [](char c) {
    return "\x81\x00\x01\x01"s + c + "\x89\x01" + c + "\x80\x7E\x01\x00"s + std::string(256, c) +
           "\x82\x7F\0\0\0\0\0\x01\0\0"s + std::string(65536, c);
  };
  for (const size_t size : {1, 7, 100000})
    EXPECT_EQ(filtered(frames_with('x'), size), frames_with('X'));
  for (const std::string& bad : {"\xC1\x01x"s, "\x81\x81\0\0\0\0x"s, "\x80\x01x"s, "\x81\x05x"s}) {
    EXPECT_THAT(filtered(bad, 100), HasSubstr("error: "));
  }
}

}  // namespace
}  // namespace paddock::http

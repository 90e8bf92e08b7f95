#include <sys/socket.h>

#include <array>
#include <csignal>

#include "http/server.h"
#include "support/testing.h"

namespace paddock::http {
namespace {

using namespace std::string_literals;

std::string stream_number(unsigned id) {
  return {'\0', '\0', static_cast<char>(id >> 8U), static_cast<char>(id)};
}

// GET http://a/
std::string get_frame(unsigned id) {
  return "\0\0\x06\x01\x05"s + stream_number(id) + "\x82\x86\x84\x01\x01" + 'a';
}

std::string cancel_frame(unsigned id) {
  return "\0\0\x04\x03\0"s + stream_number(id) + "\0\0\0\x08"s;
}

// Answers nothing until it is opened, even if the client has gone.
class Floodgate final : public Handler {
 public:
  Task<Response> handle(Request /*request*/) override {
    ++arrivals;
    while (!is_open_) co_await opened_.wait();
    co_return make_response(200, "text/plain", "answered");
  }
  void open() {
    is_open_ = true;
    opened_.notify();
  }

  size_t arrivals = 0;

 private:
  bool is_open_ = false;
  Signal opened_;
};

Task<> cancel_thousands_then_ask(Fd socket, Floodgate& gate) {
  Stream client(std::move(socket));
  const std::string preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0"s;
  ignore(co_await client.write(preface, 1min));
  unsigned id = 1;
  for (int round = 0; round < 40; ++round) {
    std::string requests;
    std::string cancels;
    for (int n = 0; n < 50; ++n, id += 2) {
      requests += get_frame(id);
      cancels += cancel_frame(id);
    }
    ignore(co_await client.write(requests, 1min));
    co_await sleep_for(2ms);
    ignore(co_await client.write(cancels, 1min));
  }
  EXPECT_THAT(gate.arrivals, AllOf(testing::Gt(0U), testing::Le(300U)));

  gate.open();
  const std::string last = get_frame(id);
  ignore(co_await client.write(last, 1min));
  const std::string answer = stream_number(id) + "answered";
  while (!contains(client.input(), answer)) {
    const Result<bool> more = co_await client.fill(1min);
    if (!more || !*more) break;
  }
  EXPECT_TRUE(contains(client.input(), answer));
}

Task<> serve_gate(Loop& loop, Fd socket, Floodgate& gate, bool& ended, Signal& changed) {
  const ServeOptions options{.loop = &loop};
  const auto stream = std::make_shared<Stream>(std::move(socket));
  co_await serve(stream, gate, options);
  ended = true;
  changed.notify();
}

Task<> converse(Loop& loop, Fd client, Fd server) {
  Floodgate gate;
  bool ended = false;
  Signal changed;
  loop.spawn(serve_gate(loop, std::move(server), gate, ended, changed));
  co_await cancel_thousands_then_ask(std::move(client), gate);
  if (!ended) co_await changed.wait();
}

TEST(Http2Server, ResetStreamsNeitherEndTheConnectionNorPileUpWork) {
  // As in the daemon, a write to a peer that has gone is an error like any other.
  ignore(std::signal(SIGPIPE, SIG_IGN));
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  Loop loop;
  loop.run(converse(loop, Fd(ends[0]), Fd(ends[1])));
}

}  // namespace
}  // namespace paddock::http

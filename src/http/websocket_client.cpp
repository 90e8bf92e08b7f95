#include "http/websocket_client.h"

#include "base/crypto.h"

namespace paddock::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_message_bytes = 4 * mib;
constexpr Duration ping_interval = 10s;
constexpr Duration longest_silence = 40s;

}  // namespace

// What the client shares with the tasks that may outlast it.
struct WebSocketClient::Line {
  std::string unsent;
  Signal changed;
  Clock::time_point heard_at = Clock::now();
  std::optional<Error> end_cause;
  std::shared_ptr<Cancellation> ended = std::make_shared<Cancellation>();

  Status send(Opcode opcode, std::string_view payload) {
    if (end_cause) return *end_cause;
    if (unsent.size() + payload.size() > max_message_bytes) {
      return fail(Fault::TooLarge, "more than {} would be waiting for the server",
                  format_size(max_message_bytes));
    }
    unsent += client_frame(opcode, payload);
    changed.notify();
    return done;
  }

  // Returns the first cause, of which the later ones are consequences.
  Error end(Error why) {
    Error first = end_cause.value_or(std::move(why));
    end_cause = first;
    ended->cancel();
    changed.notify();
    return first;
  }
};

class WebSocketClient::Outgoing final : public Body {
 public:
  explicit Outgoing(std::shared_ptr<Line> line) : line_(std::move(line)) {}

  Task<Result<std::string_view>> read() override {
    while (line_->unsent.empty() && !line_->end_cause) co_await line_->changed.wait();
    piece_ = std::exchange(line_->unsent, "");
    co_return std::string_view(piece_);
  }

 private:
  std::shared_ptr<Line> line_;
  std::string piece_;
};

WebSocketClient::WebSocketClient(Loop& loop, Transport transport)
    : transport_(std::move(transport)), line_(std::make_shared<Line>()) {
  loop.spawn(keep_alive(line_));
}

WebSocketClient::~WebSocketClient() {
  line_->end(fail("the connection is closed"));
}

Task<> WebSocketClient::keep_alive(std::shared_ptr<Line> line) {
  while (Clock::now() - line->heard_at < longest_silence) {
    co_await sleep_for(ping_interval);
    const Status sent = line->send(Opcode::Ping, "");
    if (sent) continue;
    line->end(sent.error());
    co_return;
  }
  line->end(fail(Fault::Timeout, "the server was silent for {}", format_duration(longest_silence)));
}

Task<Status> WebSocketClient::open(Destination destination, std::string target) {
  const Status opened = co_await shake_hands(std::move(destination), std::move(target));
  if (!opened) co_return line_->end(opened.error());
  co_return done;
}

Task<Status> WebSocketClient::shake_hands(Destination destination, std::string target) {
  const std::string key = base64_encode(random_bytes(16));
  Request request{"GET", std::move(target)};
  request.destination = std::move(destination);
  request.is_websocket = true;
  request.abandoned = line_->ended;
  request.headers.add("Sec-WebSocket-Version", "13");
  request.headers.add("Sec-WebSocket-Key", key);
  request.body = std::make_unique<Outgoing>(line_);
  CO_ASSIGN(incoming_, co_await transport_(std::move(request)));
  if (incoming_.status != 101) co_return fail("the server answered {}", incoming_.status);
  if (incoming_.headers.get("sec-websocket-accept") != websocket_accept(key)) {
    co_return fail("the server's Sec-WebSocket-Accept does not answer this handshake");
  }
  co_return done;
}

Task<Result<std::string>> WebSocketClient::receive() {
  if (const std::optional<Error> cause = line_->end_cause) co_return *cause;
  Result<std::string> message = co_await read_message();
  if (!message) co_return line_->end(message.error());
  co_return message;
}

Task<Result<std::string>> WebSocketClient::read_message() {
  std::string message;
  for (;;) {
    CO_ASSIGN(const std::optional<MessagePart> part, reader_.next());
    if (!part) {
      CO_ASSIGN(const std::string_view bytes, co_await incoming_.body->read());
      if (bytes.empty()) co_return fail("the connection ended");
      line_->heard_at = Clock::now();
      reader_.feed(bytes);
      continue;
    }
    if (part->opcode == Opcode::Close) co_return fail("the server closed the connection");
    if (part->opcode == Opcode::Ping) CO_TRY(line_->send(Opcode::Pong, part->payload));
    if (part->is_control()) continue;
    message += part->payload;
    if (message.size() > max_message_bytes) {
      co_return fail(Fault::TooLarge, "a message is larger than {}",
                     format_size(max_message_bytes));
    }
    if (part->is_last) co_return message;
  }
}

Status WebSocketClient::send(std::string_view text) {
  return line_->send(Opcode::Text, text);
}

}  // namespace paddock::http

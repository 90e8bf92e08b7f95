#include "http/websocket_client.h"

#include "base/crypto.h"

namespace paddock::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_message_bytes = 4 * mib;
constexpr Duration ping_interval = 10s;
constexpr Duration longest_silence = 40s;
constexpr unsigned text_frame = 1;
constexpr unsigned close_frame = 8;
constexpr unsigned ping_frame = 9;
constexpr unsigned pong_frame = 10;

}  // namespace

Result<std::optional<ServerFrame>> cut_frame(std::string& buffer) {
  if (buffer.size() < 2) return std::nullopt;
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(buffer[at]); };
  const size_t length_bytes = byte(1) == 127 ? 8 : (byte(1) == 126 ? 2 : 0);
  if (buffer.size() < 2 + length_bytes) return std::nullopt;
  std::uint64_t size = length_bytes == 0 ? byte(1) : 0;
  for (size_t i = 0; i < length_bytes; ++i) size = (size << 8U) | byte(2 + i);
  if (byte(1) > 127 || (byte(0) & 0x70U) != 0 || size > max_message_bytes)
    return fail("the server sent a frame that cannot be read");
  if (buffer.size() < 2 + length_bytes + size) return std::nullopt;
  ServerFrame frame{(byte(0) & 0x80U) != 0, byte(0) & 0x0fU, buffer.substr(2 + length_bytes, size)};
  buffer.erase(0, 2 + length_bytes + size);
  return frame;
}

struct WebSocketClient::Line {
  std::string unsent;
  Signal changed;
  Clock::time_point heard_at = Clock::now();
  std::shared_ptr<Cancellation> ended = std::make_shared<Cancellation>();

  void send(unsigned opcode, std::string_view payload) {
    if (payload.size() > 0xFFFF) return;
    const std::string mask = random_bytes(4);
    unsent += static_cast<char>(0x80U | opcode);
    unsent += static_cast<char>(0x80U | std::min<size_t>(payload.size(), 126));
    if (payload.size() >= 126)
      unsent += {static_cast<char>(payload.size() >> 8U), static_cast<char>(payload.size())};
    unsent += mask;
    for (size_t i = 0; i < payload.size(); ++i)
      unsent += static_cast<char>(payload[i] ^ mask[i % 4]);
    changed.notify();
  }

  void end() {
    ended->cancel();
    changed.notify();
  }
};

class WebSocketClient::Outgoing final : public Body {
 public:
  explicit Outgoing(std::shared_ptr<Line> line) : line_(std::move(line)) {}

  Task<Result<std::string_view>> read() override {
    while (line_->unsent.empty() && !line_->ended->cancelled()) co_await line_->changed.wait();
    piece_ = std::exchange(line_->unsent, "");
    co_return std::string_view(piece_);
  }

 private:
  std::shared_ptr<Line> line_;
  std::string piece_;
};

WebSocketClient::WebSocketClient(Loop& loop, Client& client)
    : client_(client), line_(std::make_shared<Line>()) {
  loop.spawn(keep_alive(line_));
}

WebSocketClient::~WebSocketClient() {
  line_->end();
}

Task<> WebSocketClient::keep_alive(std::shared_ptr<Line> line) {
  while (!line->ended->cancelled() && Clock::now() - line->heard_at < longest_silence) {
    co_await sleep_for(ping_interval);
    line->send(ping_frame, "");
  }
  line->end();
}

Task<Status> WebSocketClient::open(Destination destination, std::string target) {
  Request request{"GET", std::move(target)};
  request.destination = std::move(destination);
  request.is_websocket = true;
  request.abandoned = line_->ended;
  request.headers.add("Sec-WebSocket-Version", "13");
  request.headers.add("Sec-WebSocket-Key", base64_encode(random_bytes(16)));
  request.body = std::make_unique<Outgoing>(line_);
  CO_ASSIGN(incoming_, co_await client_.upgrade(std::move(request)));
  if (incoming_.status != 101) co_return fail("the server answered {}", incoming_.status);
  co_return done;
}

Task<Result<std::string>> WebSocketClient::receive() {
  std::string message;
  while (message.size() <= max_message_bytes) {
    CO_ASSIGN(const std::optional<ServerFrame> frame, cut_frame(buffer_));
    if (!frame) {
      CO_ASSIGN(const std::string_view piece, co_await incoming_.body->read());
      if (piece.empty()) co_return fail("the connection ended");
      line_->heard_at = Clock::now();
      buffer_ += piece;
      continue;
    }
    if (frame->opcode == close_frame) co_return fail("the server closed the connection");
    if (frame->opcode == ping_frame) line_->send(pong_frame, frame->payload);
    if (frame->opcode > close_frame) continue;
    message += frame->payload;
    if (frame->is_final) co_return message;
  }
  co_return fail("a message is larger than {}", format_size(max_message_bytes));
}

void WebSocketClient::send(std::string_view text) {
  line_->send(text_frame, text);
}

}  // namespace paddock::http

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// The WebSocket wire format of RFC 6455, without extensions.

namespace paddock::http {

enum class Opcode : std::uint8_t {
  Continuation = 0,
  Text = 1,
  Binary = 2,
  Close = 8,
  Ping = 9,
  Pong = 10
};

inline constexpr size_t max_control_bytes = 125;

// A message, or the next part of one. A control message is always whole, and may come between the
// parts of another.
struct MessagePart {
  Opcode opcode = Opcode::Text;  // the message's, so never Continuation
  std::string_view payload;
  bool is_last = true;

  bool is_control() const { return opcode >= Opcode::Close; }
};

// The start of a frame of either direction, unchecked.
struct FrameHeader {
  Opcode opcode = Opcode::Text;  // with the reserved bits, which make it an unknown one
  bool is_final = false;
  std::string_view mask;  // empty: none
  size_t size = 0;
  std::uint64_t payload_size = 0;

  // Nothing until all of it is there.
  static std::optional<FrameHeader> parse(std::string_view bytes);
};

// Masks a payload, or unmasks it.
std::string apply_mask(std::string_view payload, std::string_view mask);

std::string server_frame(Opcode opcode, std::string_view payload, bool is_last = true);
// A whole message, under a fresh mask.
std::string client_frame(Opcode opcode, std::string_view payload);

// Reads a server's frames, however their bytes are split. A frame of up to 1 MiB is one part, since
// simple clients cannot join fragments; a larger one is handed on as it arrives.
class ServerFrameReader {
 public:
  // Invalidates the payloads of earlier parts.
  void feed(std::string_view bytes);
  // Nothing until more is fed. Fails at a frame that is masked, compressed, unknown or out of turn.
  Result<std::optional<MessagePart>> next();
  bool is_between_frames() const { return !frame_ && unread().empty(); }

 private:
  struct Header {
    Opcode opcode = Opcode::Text;  // the message's
    bool is_final = false;
    std::uint64_t bytes_left = 0;
  };

  std::string_view unread() const { return std::string_view(input_).substr(taken_); }
  Result<std::optional<Header>> take_header();

  std::string input_;
  size_t taken_ = 0;
  std::optional<Header> frame_;
  std::optional<Opcode> unfinished_message_;
};

// The Sec-WebSocket-Accept that answers a Sec-WebSocket-Key.
std::string websocket_accept(std::string_view key);

}  // namespace paddock::http

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace paddock::http {

// The body in which the control API streams a command's output: frames of one kind byte, a
// big-endian 32-bit length and that many bytes. Readers skip kinds that they do not know.
inline constexpr std::string_view frames_content_type = "application/vnd.paddock.frames";

enum class FrameKind : std::uint8_t {
  Stdout = 1,
  Stderr = 2,
  Notice = 3,
  Exit = 4,
  Suspended = 5,
  Attention = 6
};

struct Frame {
  FrameKind kind;
  std::string data;
};

std::string encode_frame(FrameKind kind, std::string_view data);

// Removes the first frame from `buffer`, if it is all there.
std::optional<Frame> take_frame(std::string& buffer);

}  // namespace paddock::http

#include "http/frames.h"

namespace paddock::http {

namespace {
constexpr size_t header_size = 5;
}

std::string encode_frame(FrameKind kind, std::string_view data) {
  std::string frame(1, static_cast<char>(kind));
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(data.size() >> shift);
  return frame.append(data);
}

std::optional<Frame> take_frame(std::string& buffer) {
  if (buffer.size() < header_size) return std::nullopt;
  size_t size = 0;
  for (size_t i = 1; i < header_size; ++i)
    size = (size << 8U) | static_cast<unsigned char>(buffer[i]);
  if (buffer.size() - header_size < size) return std::nullopt;
  Frame frame{static_cast<FrameKind>(buffer[0]), buffer.substr(header_size, size)};
  buffer.erase(0, header_size + size);
  return frame;
}

}  // namespace paddock::http

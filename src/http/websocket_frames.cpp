#include "http/websocket_frames.h"

#include <openssl/sha.h>

#include "base/crypto.h"
#include "base/units.h"

namespace paddock::http {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned masked_bit = 0x80;
// In the place of a length, these say that it follows in two or in eight bytes.
constexpr unsigned length_in_two = 126;
constexpr unsigned length_in_eight = 127;
constexpr size_t mask_bytes = 4;
constexpr size_t max_whole_frame = 1 * mib;

size_t length_bytes_after(unsigned mark) {
  if (mark == length_in_eight) return 8;
  return mark == length_in_two ? 2 : 0;
}

std::string frame_header(Opcode opcode, bool is_final, bool is_masked, std::uint64_t size) {
  unsigned mark = size <= 0xFFFF ? length_in_two : length_in_eight;
  if (size < length_in_two) mark = static_cast<unsigned>(size);
  std::string header;
  header += static_cast<char>((is_final ? final_bit : 0) | static_cast<unsigned>(opcode));
  header += static_cast<char>((is_masked ? masked_bit : 0) | mark);
  for (size_t left = length_bytes_after(mark); left > 0; --left) {
    header += static_cast<char>(size >> (8 * (left - 1)));
  }
  return header;
}

}  // namespace

std::optional<FrameHeader> FrameHeader::parse(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(bytes[at]); };
  const unsigned mark = byte(1) & ~masked_bit;
  const size_t length_bytes = length_bytes_after(mark);
  const size_t mask_size = (byte(1) & masked_bit) != 0 ? mask_bytes : 0;
  const size_t size = 2 + length_bytes + mask_size;
  if (bytes.size() < size) return std::nullopt;
  FrameHeader header{static_cast<Opcode>(byte(0) & ~final_bit), (byte(0) & final_bit) != 0,
                     bytes.substr(2 + length_bytes, mask_size), size, length_bytes == 0 ? mark : 0};
  for (size_t i = 0; i < length_bytes; ++i) {
    header.payload_size = (header.payload_size << 8U) | byte(2 + i);
  }
  return header;
}

std::string apply_mask(std::string_view payload, std::string_view mask) {
  std::string masked(payload);
  for (size_t i = 0; i < masked.size(); ++i)
    masked[i] = static_cast<char>(masked[i] ^ mask[i % mask_bytes]);
  return masked;
}

std::string server_frame(Opcode opcode, std::string_view payload, bool is_last) {
  return frame_header(opcode, is_last, false, payload.size()).append(payload);
}

std::string client_frame(Opcode opcode, std::string_view payload) {
  const std::string mask = random_bytes(mask_bytes);
  return frame_header(opcode, true, true, payload.size()) + mask + apply_mask(payload, mask);
}

void ServerFrameReader::feed(std::string_view bytes) {
  input_.erase(0, std::exchange(taken_, 0));
  input_ += bytes;
}

Result<std::optional<MessagePart>> ServerFrameReader::next() {
  if (!frame_) {
    ASSIGN(frame_, take_header());
  }
  if (!frame_) return std::nullopt;
  const std::string_view payload = unread().substr(0, frame_->bytes_left);
  const bool ends_frame = payload.size() == frame_->bytes_left;
  if (!ends_frame && (frame_->bytes_left <= max_whole_frame || payload.empty())) {
    return std::nullopt;
  }
  const MessagePart part{frame_->opcode, payload, ends_frame && frame_->is_final};
  taken_ += payload.size();
  frame_->bytes_left -= payload.size();
  if (ends_frame) frame_.reset();
  return part;
}

Result<std::optional<ServerFrameReader::Header>> ServerFrameReader::take_header() {
  const std::optional<FrameHeader> sent = FrameHeader::parse(unread());
  if (!sent) return std::nullopt;
  Header header{sent->opcode, sent->is_final, sent->payload_size};
  const bool is_control = header.opcode >= Opcode::Close;
  const bool continues = header.opcode == Opcode::Continuation;
  const bool is_valid =
      is_control ? header.opcode <= Opcode::Pong && header.is_final &&
                       header.bytes_left <= max_control_bytes
                 : header.opcode <= Opcode::Binary && continues == unfinished_message_.has_value();
  if (!is_valid || !sent->mask.empty()) {
    return fail("the server sent a frame that cannot be read");
  }
  if (!is_control) {
    header.opcode = unfinished_message_.value_or(header.opcode);
    unfinished_message_ = header.opcode;
    if (header.is_final) unfinished_message_.reset();
  }
  taken_ += sent->size;
  return header;
}

std::string websocket_accept(std::string_view key) {
  const std::string salted = fmt::format("{}258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return base64_encode(digest);
}

}  // namespace paddock::http

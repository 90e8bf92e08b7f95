#include "http/websocket.h"

#include <algorithm>

namespace paddock::http {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned first_control = 8;
constexpr size_t max_control_bytes = 125;
// A frame up to this size stays one frame, since simple clients cannot join fragments.
constexpr size_t max_whole_frame = 1 * mib;

void append_frame(std::string& out, unsigned first_byte, std::string_view payload) {
  out += static_cast<char>(first_byte);
  const std::uint64_t size = payload.size();
  const int length_bytes = size < 126 ? 0 : (size <= 0xFFFF ? 2 : 8);
  out += static_cast<char>(length_bytes == 0 ? size : 126 + (length_bytes / 8));
  for (int i = length_bytes - 1; i >= 0; --i) out += static_cast<char>(size >> (8 * i));
  out += payload;
}

class FilteredFrames final : public Body {
 public:
  FilteredFrames(std::unique_ptr<Body> source, MessageFilter data, MessageFilter control)
      : source_(std::move(source)), data_(std::move(data)), control_(std::move(control)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty()) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      if (piece.empty() && (in_frame_ || !pending_.empty())) co_return fail("a frame was cut");
      if (piece.empty()) break;
      pending_ += piece;
      std::string_view rest = pending_;
      CO_TRY(take(rest));
      pending_.erase(0, pending_.size() - rest.size());
    }
    co_return std::string_view(released_);
  }

 private:
  Status take(std::string_view& input) {
    for (;;) {
      if (!in_frame_) TRY(take_header(input));
      if (!in_frame_ || (input.size() < left_ && (left_ <= max_whole_frame || input.empty()))) {
        return done;
      }
      const std::string_view payload = input.substr(0, left_);
      input.remove_prefix(payload.size());
      left_ -= payload.size();
      in_frame_ = left_ > 0;
      release(payload);
    }
  }

  Status take_header(std::string_view& input) {
    if (input.size() < 2) return done;
    const auto byte = [&](size_t at) { return static_cast<unsigned char>(input[at]); };
    const size_t length_bytes = byte(1) == 127 ? 8 : (byte(1) == 126 ? 2 : 0);
    if (input.size() < 2 + length_bytes) return done;
    final_ = (byte(0) & final_bit) != 0;
    opcode_ = byte(0) & ~final_bit;  // with the reserved bits, which make it an unknown one
    left_ = length_bytes == 0 ? byte(1) : 0;
    for (size_t i = 0; i < length_bytes; ++i) left_ = (left_ << 8U) | byte(2 + i);
    const bool valid = opcode_ >= first_control
                           ? opcode_ <= 10 && final_ && left_ <= max_control_bytes
                           : opcode_ <= 2 && (opcode_ == 0) == in_message_;
    if (!valid || byte(1) > 127) return fail("the server sent a frame that cannot be read");
    if (opcode_ == 1 || opcode_ == 2) unsent_opcode_ = opcode_;
    if (opcode_ < first_control) in_message_ = !final_;
    input.remove_prefix(2 + length_bytes);
    in_frame_ = true;
    return done;
  }

  void release(std::string_view payload) {
    if (opcode_ >= first_control) {
      append_frame(released_, final_bit | opcode_,
                   control_(payload, true).substr(0, max_control_bytes));
      return;
    }
    const bool last = final_ && !in_frame_;
    const std::string filtered = data_(payload, last);
    if (filtered.empty() && !last) return;
    append_frame(released_, (last ? final_bit : 0) | std::exchange(unsent_opcode_, 0), filtered);
  }

  std::unique_ptr<Body> source_;
  MessageFilter data_;
  MessageFilter control_;
  std::string pending_;
  std::string released_;
  bool in_message_ = false;
  bool in_frame_ = false;
  bool final_ = false;
  unsigned opcode_ = 0;
  unsigned unsent_opcode_ = 0;
  std::uint64_t left_ = 0;
};

}  // namespace

std::unique_ptr<Body> filter_messages(std::unique_ptr<Body> frames, MessageFilter data,
                                      MessageFilter control) {
  return std::make_unique<FilteredFrames>(std::move(frames), std::move(data), std::move(control));
}

}  // namespace paddock::http

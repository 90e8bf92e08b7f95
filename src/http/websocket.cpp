#include "http/websocket.h"

#include "http/websocket_frames.h"

namespace paddock::http {
namespace {

class FilteredFrames final : public Body {
 public:
  FilteredFrames(std::unique_ptr<Body> source, MessageFilter data, MessageFilter control)
      : source_(std::move(source)), data_(std::move(data)), control_(std::move(control)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty()) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      if (piece.empty() && !reader_.is_between_frames()) co_return fail("a frame was cut");
      if (piece.empty()) break;
      reader_.feed(piece);
      CO_TRY(release_all());
    }
    co_return std::string_view(released_);
  }

 private:
  Status release_all() {
    for (;;) {
      ASSIGN(const std::optional<MessagePart> part, reader_.next());
      if (!part) return done;
      release(*part);
    }
  }

  void release(const MessagePart& part) {
    if (part.is_control()) {
      released_ +=
          server_frame(part.opcode, control_(part.payload, true).substr(0, max_control_bytes));
      return;
    }
    const std::string filtered = data_(part.payload, part.is_last);
    if (filtered.empty() && !part.is_last) return;
    released_ +=
        server_frame(continues_ ? Opcode::Continuation : part.opcode, filtered, part.is_last);
    continues_ = !part.is_last;
  }

  std::unique_ptr<Body> source_;
  MessageFilter data_;
  MessageFilter control_;
  ServerFrameReader reader_;
  std::string released_;
  bool continues_ = false;  // a part of this message has been released
};

}  // namespace

std::unique_ptr<Body> filter_messages(std::unique_ptr<Body> frames, MessageFilter data,
                                      MessageFilter control) {
  return std::make_unique<FilteredFrames>(std::move(frames), std::move(data), std::move(control));
}

}  // namespace paddock::http

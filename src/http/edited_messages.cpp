#include "http/edited_messages.h"

#include "http/websocket_frames.h"

namespace paddock::http {
namespace {

class EditedMessages final : public Body {
 public:
  EditedMessages(std::unique_ptr<Body> source, MessageEdit edit)
      : source_(std::move(source)), edit_(std::move(edit)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      std::string_view unread = input_.append(piece);
      CO_TRY(take_frames(unread));
      input_.erase(0, input_.size() - unread.size());
      if (ended_) released_ += held_ + input_;
    }
    co_return std::string_view(released_);
  }

 private:
  // Leaves in `unread` what cannot be acted on until more has come.
  Status take_frames(std::string_view& unread) {
    while (!unread.empty()) {
      if (passing_ > 0) {
        const std::string_view part = unread.substr(0, passing_);
        released_ += part;
        passing_ -= part.size();
        unread.remove_prefix(part.size());
        continue;
      }
      const std::optional<FrameHeader> header = FrameHeader::parse(unread);
      if (!header) break;
      if (!is_to_be_held(*header)) {
        // A control frame may come between a message's fragments.
        if (header->opcode < Opcode::Close || header->opcode > Opcode::Pong) release_held();
        released_ += unread.substr(0, header->size);
        unread.remove_prefix(header->size);
        passing_ = header->payload_size;
        continue;
      }
      const size_t size = header->size + header->payload_size;
      if (unread.size() < size) break;
      held_ += unread.substr(0, size);
      text_ += apply_mask(unread.substr(header->size, header->payload_size), header->mask);
      unread.remove_prefix(size);
      if (header->is_final) TRY(release_edited());
    }
    return done;
  }

  bool is_to_be_held(const FrameHeader& header) const {
    const size_t room = max_edited_message_bytes - held_.size();
    return header.opcode == (held_.empty() ? Opcode::Text : Opcode::Continuation) &&
           !header.mask.empty() && header.size <= room && header.payload_size <= room - header.size;
  }

  Status release_edited() {
    ASSIGN(const std::string edited, edit_(text_));
    if (edited != text_) held_ = client_frame(Opcode::Text, edited);
    release_held();
    return done;
  }

  void release_held() {
    released_ += std::exchange(held_, {});
    text_ = std::string();
  }

  std::unique_ptr<Body> source_;
  MessageEdit edit_;
  std::string input_;
  std::string held_;           // the frames of an unfinished text message, as they came
  std::string text_;           // their payloads, unmasked
  std::uint64_t passing_ = 0;  // what is left of a payload that is not held
  std::string released_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Body> edit_text_messages(std::unique_ptr<Body> frames, MessageEdit edit) {
  return std::make_unique<EditedMessages>(std::move(frames), std::move(edit));
}

}  // namespace paddock::http

#include "http/allowance.h"

#include <algorithm>

namespace paddock::http {
namespace {

class HeldBody final : public Body {
 public:
  HeldBody(std::string text, Allowance::Share share)
      : text_(string_body(std::move(text))), share_(std::move(share)) {}

  Task<Result<std::string_view>> read() override { return text_->read(); }
  std::optional<std::uint64_t> length() const override { return text_->length(); }
  bool is_held() const override { return true; }

 private:
  std::unique_ptr<Body> text_;
  Allowance::Share share_;
};

}  // namespace

Allowance::Share::~Share() {
  if (!state_) return;
  if (place_ == Place::Apart) {
    state_->has_one_apart = false;
  } else {
    state_->left += size_;
  }
}

Status Allowance::Share::add(size_t bytes) {
  if (place_ != Place::Apart && bytes > state_->left) {
    if (place_ == Place::Within || state_->has_one_apart) return state_->used_up;
    place_ = Place::Apart;
    state_->has_one_apart = true;
    state_->left += size_;
  }
  if (place_ != Place::Apart) state_->left -= bytes;
  size_ += bytes;
  return done;
}

Task<Result<std::string>> hold_whole(Body* body, size_t limit, Allowance::Share& share) {
  std::string whole;
  if (body == nullptr) co_return whole;
  whole.reserve(std::min<size_t>(body->length().value_or(0), mib));
  while (body->length().value_or(whole.size()) <= limit) {
    CO_ASSIGN(const std::string_view piece, co_await body->read());
    if (piece.empty()) co_return whole;
    CO_TRY(share.add(piece.size()));
    whole += piece;
  }
  co_return fail(Fault::TooLarge, "the body is larger than {}",
                 format_size(static_cast<std::int64_t>(limit)));
}

std::unique_ptr<Body> held_body(std::string text, Allowance::Share share) {
  return std::make_unique<HeldBody>(std::move(text), std::move(share));
}

}  // namespace paddock::http

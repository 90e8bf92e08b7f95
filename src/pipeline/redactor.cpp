#include "pipeline/redactor.h"

namespace paddock::pipeline {

class Redactor::CleanedBody final : public http::Body {
 public:
  CleanedBody(Redactor& redactor, std::unique_ptr<http::Body> source)
      : redactor_(redactor), source_(std::move(source)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      waiting_ += piece;
      co_await redactor_.catch_up();
      release();
    }
    co_return std::string_view(released_);
  }
  std::optional<std::uint64_t> length() const override { return source_->length(); }
  http::Headers trailers() const override { return source_->trailers(); }

 private:
  void release() {
    const auto secrets = redactor_.secrets();
    egress::Scrubber scrubber = secrets ? secrets->scrubber() : egress::Scrubber();
    scrubber.keep_length();
    released_ = scrubber.feed(waiting_, ended_);
    if (!waiting_.starts_with(released_)) redactor_.note_replacement();
    waiting_.erase(0, released_.size());
  }

  Redactor& redactor_;
  std::unique_ptr<http::Body> source_;
  std::string waiting_;
  std::string released_;
  bool ended_ = false;
};

Task<> Redactor::read_credentials() {
  for (const auto& [name, credential] : vault_) {
    const bool unread = credential.in_use && !credential.revoked && credential.readings.empty();
    if (!may_read_ || !unread || egress::runs_a_command(credential.rules)) continue;
    // The request that needs it reports the failure.
    ignore(co_await vault_.current(name));
  }
}

Task<> Redactor::catch_up() {
  co_await read_credentials();
  // A copy, since the vault's own may be reset during the wait.
  const std::function<Task<>()> learn = vault_.catch_up;
  if (learn) co_await learn();
}

Task<bool> Redactor::clean(std::string& body, bool is_json) {
  co_await catch_up();
  const auto known = secrets();
  if (!known) co_return false;
  const auto replace = [&] {
    if (is_json) return known->in_json(body);
    const std::string before = std::exchange(body, known->in_text(body));
    return body != before;
  };
  const bool replaced = co_await workers_.run(replace);
  if (replaced) note_replacement();
  co_return replaced;
}

std::unique_ptr<http::Body> Redactor::cleaned(std::unique_ptr<http::Body> body) {
  return std::make_unique<CleanedBody>(*this, std::move(body));
}

void Redactor::note_replacement() {
  if (const auto tell = std::exchange(on_first_replacement, nullptr)) tell();
}

}  // namespace paddock::pipeline

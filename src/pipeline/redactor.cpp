#include "pipeline/redactor.h"

namespace paddock::pipeline {
namespace {

void call_once(std::function<void()>& action) {
  if (const auto taken = std::exchange(action, nullptr)) taken();
}

// Its reader may outlast the jail, so it does not refer to the redactor.
class CleanedBody final : public http::Body {
 public:
  CleanedBody(std::unique_ptr<http::Body> source, egress::Scrubber scrubber,
              std::shared_ptr<std::function<void()>> on_replacement)
      : source_(std::move(source)),
        scrubber_(std::move(scrubber)),
        on_replacement_(std::move(on_replacement)) {
    scrubber_.keep_length();
  }

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      released_ = scrubber_.feed(piece, ended_);
      if (!unreleased_.append(piece).starts_with(released_)) call_once(*on_replacement_);
      unreleased_.erase(0, released_.size());
    }
    co_return std::string_view(released_);
  }
  std::optional<std::uint64_t> length() const override { return source_->length(); }
  http::Headers trailers() const override { return source_->trailers(); }

 private:
  std::unique_ptr<http::Body> source_;
  egress::Scrubber scrubber_;
  std::shared_ptr<std::function<void()>> on_replacement_;
  std::string unreleased_;  // as it came
  std::string released_;
  bool ended_ = false;
};

}  // namespace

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
  if (replaced) call_once(*on_replacement_);
  co_return replaced;
}

std::unique_ptr<http::Body> Redactor::cleaned(std::unique_ptr<http::Body> body) {
  const auto known = secrets();
  if (!known) return body;
  return std::make_unique<CleanedBody>(std::move(body), known->scrubber(), on_replacement_);
}

}  // namespace paddock::pipeline

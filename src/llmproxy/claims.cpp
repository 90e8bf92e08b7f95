#include "llmproxy/claims.h"

namespace paddock::llmproxy {

Task<std::optional<Cleanup>> Claims::take(std::string name, std::string request, bool is_retry,
                                          Cancellation& abandoned) {
  const Cleanup watch = abandoned.on_cancel([this] { released_.notify(); });
  while (holders_.contains(name)) {
    if (!is_retry || holders_.at(name) != request || abandoned.cancelled()) co_return std::nullopt;
    co_await released_.wait();
  }
  holders_[name] = request;
  Cleanup release([this, name] {
    holders_.erase(name);
    released_.notify();
  });
  co_return release;
}

}  // namespace paddock::llmproxy

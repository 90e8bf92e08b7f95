#include "session/freezer.h"

#include <algorithm>

namespace paddock::session {
namespace {

constexpr Duration longest_wait_for_stillness = 5s;

}  // namespace

Cleanup Freezer::hold() {
  if (holds_++ == 0) {
    by_signals_ = !init_.jail().group.set_frozen(true);
    if (by_signals_) init_.send({{"type", "pause"}});
  }
  return Cleanup([this] {
    if (--holds_ > 0) return;
    if (by_signals_) {
      init_.send({{"type", "resume"}});
    } else {
      init_.jail().group.set_frozen(false);
    }
  });
}

Task<> Freezer::wait_until_still() {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_stillness;
  for (Duration pause = 1ms; holds_ > 0 && std::chrono::steady_clock::now() < deadline;
       pause = std::min<Duration>(pause * 2, 50ms)) {
    const bool still = co_await is_still();
    if (still) co_return;
    co_await sleep_for(pause);
  }
}

Task<bool> Freezer::is_still() {
  if (!by_signals_) co_return init_.jail().group.has_frozen();
  const std::string type = "moving";
  const JsonObject nothing_more;
  const jail::Message answer = co_await init_.ask(type, nothing_more);
  co_return number_of(answer.body, "threads") == 0;
}

}  // namespace paddock::session

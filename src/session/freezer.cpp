#include "session/freezer.h"

#include <algorithm>

namespace paddock::session {
namespace {

constexpr Duration longest_wait_for_stillness = 5s;
constexpr Duration pause_that_suggests_a_wait_for_init = 32ms;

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
    if (!by_signals_ && pause == pause_that_suggests_a_wait_for_init) co_await let_init_finish();
    co_await sleep_for(pause);
  }
}

// A thread whose rename init has taken up cannot freeze until init has answered, and init may have
// frozen first. The others stay frozen meanwhile.
Task<> Freezer::let_init_finish() {
  const jail::JailGroup& group = init_.jail().group;
  const Cleanup back([&group] { group.take_init_back(); });
  if (!group.let_init_out()) co_return;
  for (int round = 0; round < 50 && holds_ > 0 && !group.has_frozen(); ++round)
    co_await sleep_for(5ms);
}

Task<bool> Freezer::is_still() {
  if (!by_signals_) co_return init_.jail().group.has_frozen();
  const std::string type = "moving";
  const JsonObject nothing_more;
  const jail::Message answer = co_await init_.ask(type, nothing_more);
  co_return number_of(answer.body, "threads") == 0;
}

}  // namespace paddock::session

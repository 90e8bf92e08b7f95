#include "llmproxy/turnstile.h"

namespace paddock::llmproxy {

Task<Result<Cleanup>> Turnstile::enter(const Cancellation& abandoned) {
  while (taken_) co_await freed_.wait();
  if (abandoned.cancelled()) co_return fail("the client went away");
  taken_ = true;
  const auto rest = std::chrono::floor<Duration>(rests_until_ - Clock::now());
  if (rest > 0ms) co_await sleep_for(rest);
  Cleanup leave([this, began = Clock::now()] {
    rests_until_ = Clock::now() + (Clock::now() - began);
    taken_ = false;
    freed_.notify();
  });
  co_return leave;
}

}  // namespace paddock::llmproxy

#pragma once

#include <chrono>

#include "base/async.h"

namespace paddock::llmproxy {

// All jails share the database's thread, and loading or storing a whole conversation can keep it
// for seconds. So one jail does that once at a time, and then rests for as long as it took.
class Turnstile {
 public:
  // The turn lasts until the result is destroyed. Fails if the client has gone by then.
  Task<Result<Cleanup>> enter(const Cancellation& abandoned);

 private:
  using Clock = std::chrono::steady_clock;

  bool taken_ = false;
  Clock::time_point rests_until_;
  Signal freed_;
};

}  // namespace paddock::llmproxy

#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "http/call.h"

// When one of the daemon's own calls is made again. Nothing here reads a clock.

namespace paddock::http {

// Whether the failure may pass: no reply, or one with 408, 429 or 5xx.
bool may_pass(const Result<Reply>& outcome);

// A second after the first failure, and twice as long after each further one.
Duration pause_after(int failures);

// The pause before a call's next try. There is no next try if the failure will not pass, if the
// tries are used up, or if the place is still `held` for longer than a caller should be kept.
std::optional<Duration> pause_before_retry(const Call& call, int failures,
                                           const Result<Reply>& outcome, Duration held);

// The places that have answered with Retry-After. They get no call until then, or for an hour at
// most, whoever asks and however often.
class Holds {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void note(const Call& call, const Reply& reply, Time now);
  // Zero where the call may be made.
  Duration left(const Call& call, Time now) const;

  static constexpr Duration longest = 1h;

 private:
  std::map<std::string, Time> ends_;
};

}  // namespace paddock::http

#pragma once

#include <chrono>

#include "base/async.h"

namespace paddock::server {

// A look at something that may be slow or stuck. However many ask, one look is under way at a time,
// and at most ten begin in a second.
class Probe {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Duration patience = 2s;

  // An outcome is given again for `good_for`. With 0, each answer is from a look that began after
  // its question.
  Probe(Loop& loop, Duration good_for, std::function<Task<Status>()> look)
      : loop_(loop), good_for_(good_for), look_(std::move(look)) {}

  // Has a look taken if need be, and returns its number for answer().
  std::uint64_t ask();
  // Fails if the look is not over by the deadline.
  Task<Status> answer(std::uint64_t look, Clock::time_point deadline);

 private:
  Task<> look_while_wanted();

  Loop& loop_;
  Duration good_for_;
  std::function<Task<Status>()> look_;
  std::uint64_t wanted_ = 0;
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  bool is_looking_ = false;
  Clock::time_point began_at_;
  Clock::time_point ended_at_;
  Status outcome_ = done;
  Signal changed_;
};

}  // namespace paddock::server

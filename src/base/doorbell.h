#pragma once

#include "base/async.h"

namespace paddock {

// Wakes one task that does its work in rounds. A ring during a round is not lost.
class Doorbell {
 public:
  void ring() {
    has_rung_ = true;
    rang_.notify();
  }

  // Ends at once if it has rung since the last wait ended.
  Task<> wait(Duration timeout) {
    if (!has_rung_ && timeout > 0ms) co_await rang_.wait(timeout);
    has_rung_ = false;
  }

 private:
  bool has_rung_ = false;
  Signal rang_;
};

}  // namespace paddock

#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/rate.h"

namespace paddock::egress {

// Counts one jail's uses of its rate limits, over exact sliding windows.
class RateMeter {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // One use of each of some limits.
  struct Charge {
    std::vector<policy::RateLimit> limits;
    Time time;
  };
  struct Excess {
    policy::RateLimit limit;  // of those that are full, the last to have room again
    std::chrono::seconds wait;
  };

  // Counts the use against all of its limits, or against none. Times must not go backwards.
  std::optional<Excess> take(const Charge& charge);
  void give_back(const Charge& charge);

 private:
  std::deque<Time>& uses_of(const policy::RateLimit& limit);

  std::map<std::pair<std::string, policy::Rate>, std::deque<Time>> uses_;
};

}  // namespace paddock::egress

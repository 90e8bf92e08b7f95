#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace paddock::api {

// One of the things that the daemon depends on.
struct Check {
  std::string name;
  bool is_vital = false;  // no jail can start without it
  std::string problem;    // empty if it works
};
using Checks = std::vector<Check>;

inline bool is_ready(const Checks& checks) {
  return std::ranges::none_of(
      checks, [](const Check& one) { return one.is_vital && !one.problem.empty(); });
}

}  // namespace paddock::api

#pragma once

#include <map>
#include <string>

#include "base/units.h"

namespace paddock::triggers {

// Finds loops. A delivery that comes during a run about the same subject, or just after one, may
// be that run's own doing, whatever name the agent has there. Such runs form a chain.
class Chains {
 public:
  // How many runs may have led, one to the next, to a delivery that comes now.
  std::int64_t depth_of(const std::string& subject, std::int64_t now) const;
  void begin(const std::string& subject, std::int64_t depth, std::int64_t now);
  void end(const std::string& subject, std::int64_t now);

 private:
  struct Chain {
    std::int64_t length = 0;
    std::int64_t running = 0;
    std::int64_t ended_at = 0;

    bool is_live(std::int64_t now) const;
  };

  std::map<std::string, Chain> chains_;
};

}  // namespace paddock::triggers

#pragma once

#include <memory>
#include <string>

#include "base/result.h"

namespace paddock::config {

// A zone of the system's database; UTC at first. Minutes count from 1970, in UTC or on its clocks.
class TimeZone {
 public:
  static Result<TimeZone> load(const std::string& name);

  // What its clocks show.
  std::int64_t clock_at(std::int64_t minute) const;
  // How long ago they first showed the same; 0 unless they have just been put back.
  std::int64_t repeats_after(std::int64_t minute) const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace paddock::config

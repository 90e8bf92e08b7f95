#pragma once

#include <array>
#include <bitset>

#include "base/result.h"
#include "config/time_zone.h"

namespace paddock::config {

// The five fields of a crontab line, or a word such as @daily.
class Cron {
 public:
  static Result<Cron> parse(std::string_view text);
  // `minute` counts from 1970. When the clocks change, a fixed time that they skip comes at once,
  // and one that they show twice comes once. With * for its minute or hour it follows the clocks.
  bool matches(std::int64_t minute, const TimeZone& zone = {}) const;

 private:
  bool matches_clock(std::int64_t minute) const;

  std::array<std::bitset<60>, 5> fields_;
  bool has_both_days_ = false;
  bool has_fixed_time_ = false;
};

}  // namespace paddock::config

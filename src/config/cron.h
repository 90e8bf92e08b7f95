#pragma once

#include <array>
#include <bitset>

#include "base/result.h"

namespace paddock::config {

// The five fields of a crontab line, in UTC.
class Cron {
 public:
  static Result<Cron> parse(std::string_view text);
  // `minute` counts from 1970.
  bool matches(std::int64_t minute) const;

 private:
  std::array<std::bitset<60>, 5> fields_;
  bool has_both_days_ = false;
};

}  // namespace paddock::config

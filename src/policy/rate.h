#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "policy/rule.h"

namespace paddock::policy {

class TomlTable;

// A limit remembers the time of each use that it counts.
inline constexpr std::int64_t max_rate_count = 1'000'000;

// At most `count` uses within any stretch of time as long as `window`.
struct Rate {
  std::int64_t count = 0;
  Duration window{};

  // "60/min", "5/10s", "1,000 requests per hour", "10 rps".
  static Result<Rate> parse(std::string_view text);
  std::string text() const;

  auto operator<=>(const Rate&) const = default;
};

struct RateLimit {
  Rule rule;
  Rate rate;

  bool operator==(const RateLimit&) const = default;
};

// Applies a [network.rate_limits] table. A rule's rates replace those of earlier layers.
void read_rate_limits(TomlTable& table, std::vector<RateLimit>& limits);

}  // namespace paddock::policy

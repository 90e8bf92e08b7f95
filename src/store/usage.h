#pragma once

#include <cstdint>

namespace paddock::store {

struct Usage {
  std::int64_t input = 0;  // without those read from or written to the provider's cache
  std::int64_t output = 0;
  std::int64_t cache_read = 0;
  std::int64_t cache_write = 0;
  std::int64_t cache_write_1h = 0;  // a part of cache_write
  std::int64_t reasoning = 0;       // a part of output
  std::int64_t web_searches = 0;

  std::int64_t tokens() const { return input + output + cache_read + cache_write; }
  bool operator==(const Usage&) const = default;
};

// Money is counted in billionths of a dollar, so that sums are exact.
inline constexpr double nanos_per_dollar = 1e9;

}  // namespace paddock::store

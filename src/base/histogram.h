#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace paddock {

// How long things have taken, in buckets that suit both a jail's start and a model's reply.
struct Histogram {
  static constexpr auto bounds_ms = std::to_array<std::int64_t>(
      {10, 50, 100, 250, 500, 1000, 2500, 5000, 10'000, 30'000, 60'000, 120'000, 300'000});

  // Of those up to each bound and above the one before. The last has the rest.
  std::array<std::int64_t, bounds_ms.size() + 1> counts{};
  std::int64_t total_ms = 0;

  void add(std::int64_t ms) {
    ++counts.at(static_cast<size_t>(std::ranges::lower_bound(bounds_ms, ms) - bounds_ms.begin()));
    total_ms += std::max<std::int64_t>(ms, 0);
  }
};

}  // namespace paddock

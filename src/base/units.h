#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock {

using Duration = std::chrono::milliseconds;
using namespace std::chrono_literals;

inline constexpr size_t kib = 1024;
inline constexpr size_t mib = 1024 * kib;

// Bytes. Every unit is a power of 1024, however it is spelled: "4G", "4 GiB" and "4gb" are equal.
Result<std::int64_t> parse_size(std::string_view text);
std::string format_size(std::int64_t bytes);

// "90s", "30 min", "1h30m", "2 days".
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

}  // namespace paddock

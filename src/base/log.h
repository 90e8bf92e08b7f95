#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace paddock {

// Writes one timestamped, escaped line to stderr, which is the daemon's log.
void log_line(std::string_view text);

// Milliseconds since the Unix epoch.
std::int64_t now_ms();

// RFC 3339 in UTC, with milliseconds.
std::string format_time(std::int64_t ms);

}  // namespace paddock

#include "base/log.h"

#include <unistd.h>

#include <chrono>
#include <ctime>

#include "base/fd.h"
#include "base/text.h"

namespace paddock {

void log_line(std::string_view text) {
  ignore(write_all(STDERR_FILENO, fmt::format("{} {}\n", format_time(now_ms()), printable(text))));
}

std::int64_t now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

std::string format_time(std::int64_t ms) {
  const std::time_t seconds = ms / 1000;
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900,
                     utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, ms % 1000);
}

}  // namespace paddock

#pragma once

#include <unistd.h>

#include "base/units.h"

// What holds where a profile sets no limit.

namespace paddock::policy {

inline constexpr std::int64_t default_pids = 4096;
inline constexpr Duration default_idle_in_service = 30min;

inline std::int64_t machine_memory() {
  return std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

inline std::int64_t default_memory() {
  return machine_memory() / 4 * 3;
}

}  // namespace paddock::policy

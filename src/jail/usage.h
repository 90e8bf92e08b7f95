#pragma once

#include "base/json.h"

namespace paddock::jail {

// In init: {cpu_ms, network_bytes, temporary_bytes, memory_bytes, processes}, from the jail's own
// /proc and mounts, so it needs no cgroup. Only a change in the first two means anything.
JsonObject measure_usage();

// In init: how many of the others' threads run, or are in a system call that no signal ends.
std::int64_t count_moving_threads();

}  // namespace paddock::jail

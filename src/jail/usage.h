#pragma once

#include "base/json.h"

namespace paddock::jail {

// In init: {cpu_ms, network_bytes, temporary_bytes, memory_bytes, processes}, from the jail's own
// /proc and mounts, so it needs no cgroup. Only a change in the first two means anything.
JsonObject measure_usage();

// In init: {pulses, program}. Each of the other processes has a pulse, which stays the same for as
// long as it does not run, and is -1 while it does. The program is that of the oldest.
JsonObject observe_activity();

// In init: how many of the others' threads run, or are in a system call that no signal ends.
std::int64_t count_moving_threads();

}  // namespace paddock::jail

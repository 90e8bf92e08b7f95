#pragma once

#include "base/json.h"

namespace paddock::jail {

// In init: {cpu_ms, network_bytes, temporary_bytes, memory_bytes, processes}, from the jail's own
// /proc and mounts, so it needs no cgroup. Only a change in the first two means anything.
JsonObject measure_usage();

// In init: {living, pulse, program}. The first lists the other processes. The pulse stays the same
// for as long as none of them runs, and is empty if one does, or if the kernel does not tell. The
// program is that of the oldest.
JsonObject observe_activity();

// In init: how many of the others' threads run, or are in a system call that no signal ends.
std::int64_t count_moving_threads();

}  // namespace paddock::jail

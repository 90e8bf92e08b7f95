#pragma once

#include "base/result.h"
#include "jail/spec.h"

namespace paddock::jail {

// Repeats the mounts' rights in a second mechanism: reading within the jail's root, and writing
// only where a mount allows it. Returns the ABI in force, or 0 where the kernel has no usable one
// (ABI 1 would forbid every rename between folders).
Result<int> apply_landlock(const Spec& spec);

}  // namespace paddock::jail

#pragma once

#include "contract/messages/disk.h"
#include "supervisor/lifecycle.h"

namespace paddock::operations {

// Deletes the owner's stopped sandboxes, caches and stores by age or size, the least recently used
// first, and what is kept for projects that are gone. One that fails does not spare the others.
Task<Result<contract::Pruned>> prune(const Facilities& facilities, supervisor::Lifecycle& lifecycle,
                                     std::string owner, contract::Pruning request);

}  // namespace paddock::operations

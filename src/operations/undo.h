#pragma once

#include "contract/messages/changes.h"
#include "sandbox/facilities.h"
#include "supervisor/registry.h"

namespace paddock::operations {

// Takes the agent's changes back, by default those of a stopped sandbox's last run. A jail that is
// running is held still meanwhile. A conflict that the request does not settle leaves all as it is.
Task<Result<contract::Undone>> undo(const Facilities& facilities,
                                    const supervisor::Registry& registry,
                                    supervisor::EntryPtr entry, contract::Undo request);

}  // namespace paddock::operations

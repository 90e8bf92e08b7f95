#pragma once

#include "base/fd.h"
#include "base/text.h"
#include "sandbox/facilities.h"

namespace paddock::snapshots {

// Has git, in a jail, pack the commits of the HEAD of `copy`, less those that `known` ones lead
// to. The file holds a line of contract::Commits, and then the pack.
Task<Result<Fd>> pack_commits(const Facilities& facilities, std::string copy, Strings known);

}  // namespace paddock::snapshots

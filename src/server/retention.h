#pragma once

#include "sandbox/facilities.h"
#include "supervisor/registry.h"

namespace paddock::server {

// Applies `keep_history` before it returns, so that no client sees what is too old. From then on it
// applies that and `audit.keep` every hour, for as long as the daemon runs.
Task<> start_retention(const Facilities& facilities, supervisor::Registry& registry);

}  // namespace paddock::server

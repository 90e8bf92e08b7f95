#pragma once

#include "sandbox/facilities.h"

namespace paddock::server {

// Applies `keep_history` and `audit.keep` now, and then every hour for as long as the daemon runs.
// The first round is queued before any request that comes later.
Task<> apply_retention(const Facilities& facilities);

}  // namespace paddock::server

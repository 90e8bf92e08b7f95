#pragma once

#include "supervisor/services.h"

namespace paddock::api {

// Applies `keep_history` and `audit.keep` now, and then every hour for as long as the daemon runs.
// The first round is queued before any request that comes later.
Task<> apply_retention(const supervisor::Services& services);

}  // namespace paddock::api

#pragma once

#include "config/daemon_config.h"
#include "store/store.h"

namespace paddock::server {

// Applies `keep_history` and `audit.keep` now, and then every hour for as long as the daemon runs.
// The first round is queued before any request that comes later.
Task<> apply_retention(store::Store& store, const config::DaemonConfig& config);

}  // namespace paddock::server

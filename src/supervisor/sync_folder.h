#pragma once

#include "supervisor/object_store.h"
#include "supervisor/sync_head.h"

namespace paddock::supervisor {

// `folder` ends with a slash.
Task<Result<SyncHead>> fetch_sync_head(const Services& services, ObjectName folder);

// Where a sandbox is synced, from the prefix that is its own.
ObjectName sync_folder(ObjectName sandbox_prefix);

}  // namespace paddock::supervisor

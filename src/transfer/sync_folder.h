#pragma once

#include "s3/object_store.h"
#include "transfer/sync_head.h"

namespace paddock::transfer {

// `folder` ends with a slash.
Task<Result<SyncHead>> fetch_sync_head(const Facilities& facilities, s3::ObjectName folder);

// Where a sandbox is synced, from the prefix that is its own.
s3::ObjectName sync_folder(s3::ObjectName sandbox_prefix);

}  // namespace paddock::transfer

#pragma once

#include "supervisor/archive.h"
#include "supervisor/object_store.h"

namespace paddock::supervisor {

// A synced sandbox is an archive's pieces, each an object named by its SHA-256, and this, the
// object "head" beside them. It is replaced once all that it names is there.
struct SyncHead {
  Label label;
  std::int64_t checkpoint = 0;
  Strings rows;
  Strings objects;

  std::string encode() const;
  // `folder` ends with a slash.
  static Task<Result<SyncHead>> fetch(const Services& services, ObjectName folder);
};

// Where a sandbox is synced, from the prefix that is its own.
ObjectName sync_folder(ObjectName sandbox_prefix);

}  // namespace paddock::supervisor

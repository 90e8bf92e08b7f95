#pragma once

#include <string>

#include "store/checkpoints.h"
#include "store/sandboxes.h"

namespace paddock::store {

// A point in the life of a sandbox.
struct ForkPoint {
  std::string source;           // its id
  std::int64_t checkpoint = 0;  // the last that a fork gets
  std::int64_t turn = 0;        // likewise
};

// Creates a sandbox with the history, the checkpoints and the spending of another up to that point,
// in one transaction. The owner's daily totals stay as they are.
Status create_fork(Database& database, const SandboxRecord& record, MaybeNumber quota,
                   const ForkPoint& from);

}  // namespace paddock::store

#pragma once

#include "sandbox/facilities.h"
#include "supervisor/registry.h"

// Deleting what was said in a sandbox, wherever this machine has it: in the database, the last
// command, the home folder and the checkpoints. A synced copy follows with its next sync.

namespace paddock::operations {

// For a stopped sandbox and those of its MCP servers. Returns how many turns went. A step that
// fails does not hold up the others, and a second call does them all again.
Task<Result<std::int64_t>> forget(const Facilities& facilities, supervisor::Registry& registry,
                                  supervisor::EntryPtr entry);

// The same for each sandbox that has been silent since before `time`, and returns how many those
// are. One that is busy is left for the next call. The content stores are cleared soon after.
Task<Result<size_t>> forget_expired(const Facilities& facilities, supervisor::Registry& registry,
                                    std::int64_t time);

}  // namespace paddock::operations

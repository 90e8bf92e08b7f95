#pragma once

#include <string>

#include "store/store.h"

namespace paddock::store {

// Marks a sandbox as no longer whole. It is then neither run, applied nor synced, and if its
// removal is cut short, Expiry goes on with it.
Status begin_removal(Database& database, const std::string& id);

// Deletes the sandbox and its history, and leaves its events as tombstones. A long history goes in
// small steps, between which other work has its turn; if those are cut short, the next daemon
// finishes them. Returns whether any text went, after which Store::release_space() is owed.
Task<Result<bool>> remove_sandbox(Store& store, std::string id);

}  // namespace paddock::store

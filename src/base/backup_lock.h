#pragma once

#include <optional>

#include "base/async.h"
#include "base/state_folder.h"

// A backup runs beside the daemon, in a process of its own, and needs every file that its copy of
// the database names. So the two take turns by a lock on the state folder: the daemon holds it
// while it deletes such files, and a backup for its whole length. Each lasts until it is closed.

namespace paddock {

// Empty while a backup runs.
std::optional<Fd> try_lock_for_deleting(const StateFolder& state);
Task<Fd> lock_for_deleting(const StateFolder& state);

// Waits for the deletions that are under way.
Status lock_for_backup(const Fd& state_folder);

}  // namespace paddock

#pragma once

#include <string>

#include "store/database.h"

// The database's room on the disk. Even a deletion writes to the log first, so a file beside the
// database holds a reserve, which is given up when the disk is full.

namespace paddock::store {

// Both take the database's path. The reserve is made only where room is left beside it.
void keep_reserve(const std::string& file);
// Returns whether room is short.
bool use_reserve_if_short(const std::string& file);

// A transaction that deletes a little, and succeeds on a full disk too.
Status delete_in_little_room(Database& database, const std::function<Status()>& work,
                             Durability durability = Durability::ProcessCrash);

// Gives a few free pages back to the disk. True if there may be more.
Result<bool> shrink_some(Database& database);
// Follows the last of those: empties the log, and makes the reserve again.
Status settle(Database& database);
// Whether the file is small, or so much of it is free that a rewrite costs little beside that.
Result<bool> is_worth_rewriting(Database& database);
// A rewrite that is owed is noted beside the file until it is done, so it outlasts its daemon.
bool is_rewrite_owed(const std::string& file);
// Returns whether one is owed now.
Result<bool> owe_rewrite_if_worth_it(Database& database);

// Shrinks the file. With `thoroughly`, or if that is worth it, it also rewrites the file, which
// leaves nothing deleted in it or in its log.
Status release_space(Database& database, bool thoroughly);
// Rewrites it, unless it is large and a jail runs, which would have to wait. Returns whether it
// has.
Result<bool> rewrite_unless_busy(Database& database);

}  // namespace paddock::store

#pragma once

#include <string>

#include "base/text.h"
#include "store/database.h"

// Deleting history. Charges and spending stay, and so does the count that numbers turns.

namespace paddock::store {

// Refused while the sandbox runs. Returns how many turns went.
Result<std::int64_t> forget_history(Database& database, const std::string& sandbox);

// Forgets the history of each stopped sandbox whose last turn ended before `time`, and returns how
// many there were.
Result<size_t> expire_history(Database& database, std::int64_t time);

// Deletes the rows, within the caller's transaction. Follow its commit with release_space().
Status erase_history(Database& database, const Strings& sandboxes);

// Shrinks the file. With `thoroughly`, or where it costs little beside the deletion, it also
// rewrites the file, which leaves nothing deleted in it or in its log.
Status release_space(Database& database, bool thoroughly);

}  // namespace paddock::store

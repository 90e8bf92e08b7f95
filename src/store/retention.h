#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "store/database.h"
#include "store/sandbox_record.h"

// Deleting history. Charges and spending stay, and so does the count that numbers turns.

namespace paddock::store {

// How many of its turns are stored, which leaves out forgotten ones.
Result<std::int64_t> count_turns(Database& database, const std::string& sandbox);

// Refused while the sandbox runs. Returns how many turns went.
Result<std::int64_t> forget_history(Database& database, const std::string& sandbox);

// The stopped sandboxes whose last turn ended before `time`. For one without turns, it is the last
// of its other things that would be forgotten that counts.
Result<std::vector<SandboxRecord>> list_expired(Database& database, std::int64_t time);
// Forgets the history of stopped sandboxes, in the name of `keep_history`.
Status expire_history(Database& database, const Strings& sandboxes);

// Deletes the rows, within the caller's transaction. Follow its commit with release_space().
Status erase_history(Database& database, const Strings& sandboxes);

// Deletes all that is left of a sandbox, in one transaction. Its events up to `bare_through` have
// lost their payloads already.
Status erase_sandbox(Database& database, const std::string& id, std::int64_t bare_through);

// About what erasing it would free in the database.
Result<std::int64_t> history_bytes(Database& database, const std::string& sandbox);

}  // namespace paddock::store

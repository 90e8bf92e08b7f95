#pragma once

#include <string>

#include "store/database.h"

// An event whose salt and payload are dropped is a tombstone: its digest keeps the chain whole.
// A later event of the same timeline accounts for each one.

namespace paddock::store {

enum class Drop : std::uint8_t {
  All,   // accounted for by sandbox.removed
  Text,  // by history.forgotten: command lines, and what a model, a tool or a command said
  Old,   // by audit.expired
};

// Whether that way of dropping may take the payload of an event of this kind.
bool may_drop(Drop drop, std::string_view kind);

// Within the caller's transaction, for the events in (after, through]. What a sink still lacks is
// set aside for it. Returns how many went.
Result<std::int64_t> drop_payloads(Database& database, const std::string& sandbox, Drop drop,
                                   std::int64_t after = 0, std::int64_t through = INT64_MAX);

// The time of the last event whose payload Drop::Text would take.
Result<MaybeNumber> last_text_time(Database& database, const std::string& sandbox);

// Drops one batch of the payloads from before `time`. False once there are no more.
Result<bool> expire_payloads(Database& database, std::int64_t time);

}  // namespace paddock::store

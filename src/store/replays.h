#pragma once

#include "base/json.h"
#include "store/database.h"

namespace paddock::store {

// The payloads of a sandbox's own replay.turn events, in order.
Result<JsonArray> replay_steps(Database& database, const std::string& sandbox);

}  // namespace paddock::store

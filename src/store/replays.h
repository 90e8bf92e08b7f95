#pragma once

#include "contract/events/model.h"
#include "store/database.h"

namespace paddock::store {

// The payloads of a sandbox's own replay.turn events, in order.
Result<std::vector<events::ReplayTurn>> replay_steps(Database& database,
                                                     const std::string& sandbox);

}  // namespace paddock::store

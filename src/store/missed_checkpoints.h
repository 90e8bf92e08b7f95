#pragma once

#include <string>
#include <vector>

#include "store/checkpoints.h"

// The checkpoints that a sandbox should have and lacks.

namespace paddock::store {

struct MissedCheckpoint {
  std::string at;  // start, turn or end
  std::int64_t turn = 0;
  std::int64_t time = 0;
  std::string why;

  std::string text() const;
};

// In order of time. Of the turns of one run, only the first is known.
Result<std::vector<MissedCheckpoint>> missed_checkpoints(Database& database,
                                                         const std::string& sandbox);

// As find_checkpoint(), but where "run", "end" or "last" would mean one that failed, the answer is
// an error that says why, and never an older one.
Result<Checkpoint> require_checkpoint(Database& database, const std::string& sandbox,
                                      const std::string& point);

}  // namespace paddock::store

#pragma once

#include "base/text.h"
#include "workspace/manifest.h"

namespace paddock::workspace {

// The time between two checkpoints, and who may have changed files in it.
struct Period {
  Hash before;
  Hash after;
  bool by_user = false;
  bool by_agent = false;
};

struct UndoPlan {
  std::vector<Change> changes;
  Strings kept;       // what the user alone has changed, or no checkpoint covers
  Strings conflicts;  // what both have changed; among `changes` too
};

// What takes the agent's work out of `root`. The periods lead from the wanted tree to the one that
// is there now. With `force`, what the user alone has deleted comes back too.
Result<UndoPlan> plan_undo(ContentStore& content, const std::string& root,
                           const std::vector<Period>& periods, bool force);

}  // namespace paddock::workspace

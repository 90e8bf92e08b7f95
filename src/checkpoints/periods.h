#pragma once

#include "store/checkpoints.h"
#include "workspace/undo.h"

namespace paddock::checkpoints {

struct Periods {
  std::vector<workspace::Period> files;
  std::vector<workspace::Period> repository;  // the same, with the trees of git's folder
  Strings company;  // the other sandboxes that were at work at the same time as this one
};

// Who may have changed files, from the checkpoint `target` to the last of `all`.
Periods periods_since(std::vector<store::Checkpoint> all, std::int64_t target, bool is_copy);

}  // namespace paddock::checkpoints

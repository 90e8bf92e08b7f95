#pragma once

#include <vector>

#include "workspace/gaps.h"

namespace paddock::workspace {

// The changes between two checkpoints, sorted as `git status` would sort them.
struct Review {
  std::vector<Change> files;
  std::vector<Change> ignored;
  bool git_changed = false;
};

// With `paths`, only what is or lies in one of them. A path that is named is never among the
// ignored, and nor is a file that was there at first and was not ignored then.
Result<Review> review(ContentStore& content, const Scope& scope, const Moment& from,
                      const Moment& to, const Strings& paths, bool with_ignored);

}  // namespace paddock::workspace

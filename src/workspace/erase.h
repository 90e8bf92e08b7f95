#pragma once

#include <string>

#include "base/result.h"

namespace paddock::workspace {

// Deletes all that `pattern`, a glob for a path from `root`, matches. The tree is an agent's, and
// nothing may be writing it. No mode stops this, and no link is followed: one that matches is
// deleted itself, and one on the way is left as it is. A missing root is a success.
Status erase_matches(const std::string& root, std::string_view pattern);

}  // namespace paddock::workspace

#pragma once

#include <set>
#include <string>

#include "base/text.h"

namespace paddock::jail {

// The lists of trusted authorities that installations carry for themselves. No path has a link.
struct PrivateStores {
  Strings pem;   // Python's certifi
  Strings java;  // a JDK's cacerts
};

// Looks in the system's folders and in the usual places beneath `trees`. It runs at every start,
// so it searches no tree.
PrivateStores find_private_stores(const std::set<std::string>& trees);

}  // namespace paddock::jail

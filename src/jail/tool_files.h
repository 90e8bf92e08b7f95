#pragma once

#include <string>

#include "jail/layout.h"

// What tools need in a jail's tree because no variable can tell them.

namespace paddock::jail {

// The lists of trusted authorities that installations carry for themselves. No path has a link.
struct PrivateStores {
  Strings pem;   // Python's certifi
  Strings java;  // a JDK's cacerts
};

// Looks in the system's folders and in the usual places beneath `trees`. It runs at every start,
// so it searches no tree.
PrivateStores find_private_stores(const std::set<std::string>& trees);

// Moves the variables that hold a tool's configuration, such as PADDOCK_NPMRC, into their files.
// One that belongs in the home folder is written there now, unless the sandbox already has it.
void place_tool_settings(Command& command, Layout& layout);

}  // namespace paddock::jail

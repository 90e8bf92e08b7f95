#pragma once

#include <string>

#include "base/result.h"

namespace paddock::workspace {

// Refuses a folder that holds keys, sockets or programs which are nobody's project: a home folder
// and those above it, /tmp, and the system's. `project` is a real path.
Status check_project(const std::string& project, const std::string& home);

}  // namespace paddock::workspace

#pragma once

#include <string>

#include "base/text.h"

namespace paddock::cli {

// What makes git in the jail act as the user's own does: "config" with their identity and the
// settings that bear on a status or a commit, "ignore" and "attributes". Credentials, aliases and
// anything that names a program stay behind. Empty where the project has no repository.
StringMap gather_git_settings(const std::string& project);

}  // namespace paddock::cli

#pragma once

#include <string>

#include "base/text.h"

namespace paddock::cli {

// What makes git in the jail act as the user's own does, by the names that plan/git_files.h lists.
// Credentials and signing keys stay behind. A service is not told of aliases and hooks.
StringMap gather_git_settings(const std::string& project, bool is_personal);

}  // namespace paddock::cli

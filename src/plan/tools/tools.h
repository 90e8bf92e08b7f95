#pragma once

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Shows the caller's toolchains, the programs on their PATH and the interpreter under the project's
// virtualenv. `environment` has the PATH of a jail without them, and gets that and the variables of
// one with them. Returns what to say once.
Result<Strings> add_tools(const StateFolder& state, const Sandbox& sandbox,
                          const RunRequest& request, jail::Layout& layout, StringMap& environment);

// /etc/profile may reset the PATH, and agents run their commands in login shells.
void keep_path_in_login_shells(const std::string& path, jail::Layout& layout);

}  // namespace paddock::plan

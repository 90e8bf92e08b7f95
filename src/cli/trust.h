#pragma once

#include "base/state_folder.h"
#include "profiles/loader.h"

namespace paddock::cli {

// The agent can write the project's file, so it counts only as the user last saw it. What is
// checked is the very text that is then used. It is left out if it is among the named `profiles`.
Status add_project_file(profiles::Loader& loader, const Strings& profiles,
                        const std::string& project, const StateFolder& state);

}  // namespace paddock::cli

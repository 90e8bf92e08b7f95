#pragma once

#include "base/state_folder.h"
#include "cli/options.h"
#include "policy/loader.h"

namespace paddock::cli {

// The agent can write the project's file, so it counts only as the user last saw it. What is
// checked is the very text that is then used.
Status add_project_file(policy::Loader& loader, const Options& options, const std::string& project,
                        const StateFolder& state);

Result<int> trust_command(const Options& options);

}  // namespace paddock::cli

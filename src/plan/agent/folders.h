#pragma once

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

// The folders that an agent's own command line names for it to work in, as with --add-dir.

namespace paddock::plan {

// The sandbox with those among its files.write; nothing if there are none. The command of a fork or
// an import may be somebody else's, and opens nothing.
std::optional<Sandbox> with_named_folders(const StateFolder& state, const Sandbox& sandbox,
                                          const RunRequest& request);

// Gives each its reason, or a notice if the jail does not have it.
void explain_named_folders(const Sandbox& sandbox, const RunRequest& request, jail::Layout& layout,
                           Strings& notices);

}  // namespace paddock::plan

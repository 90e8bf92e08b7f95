#pragma once

#include "base/state_folder.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Those of the notices that have not been given in the sandbox's project before. From now on they
// have. It reads the disk.
Strings not_yet_said(const StateFolder& state, const Sandbox& sandbox, Strings notices);

}  // namespace paddock::plan

#pragma once

#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Brings along the description of the caller's terminal, and its editor and pager. It comes once
// the layout has its programs, and `environment` the jail's PATH and the profile's variables, which
// win. Returns a notice for each program that cannot work in the jail.
Strings bring_terminal(const Sandbox& sandbox, const StringMap& callers, jail::Layout& layout,
                       StringMap& environment);

}  // namespace paddock::plan

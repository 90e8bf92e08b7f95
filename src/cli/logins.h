#pragma once

#include <string>
#include <vector>

#include "policy/profile.h"

namespace paddock::cli {

// Puts what each of the caller's logins adds right after the layer that names it, so that later
// layers still have the last word. Of one layer's logins in the same file, the first that is there
// counts. No secret enters a layer: the daemon reads the file for itself.
Status add_logins(std::vector<policy::Layer>& layers, const std::string& project);

}  // namespace paddock::cli

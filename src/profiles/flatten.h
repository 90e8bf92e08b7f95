#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/profile.h"

namespace paddock::profiles {

// The tables of one TOML document that means what the layers do together, except that
// network.allow holds `allow_lines` and nothing else. It has no top-level key.
Result<std::string> flatten(const std::vector<policy::Layer>& layers, std::string_view allow_lines);

}  // namespace paddock::profiles

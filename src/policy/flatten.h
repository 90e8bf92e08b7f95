#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policy/profile.h"

namespace paddock::policy {

// The tables of one TOML document that means what the layers do together, except that
// network.allow holds `allow_lines` and nothing else. It has no top-level key.
Result<std::string> flatten(const std::vector<Layer>& layers, std::string_view allow_lines);

}  // namespace paddock::policy

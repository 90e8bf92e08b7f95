#pragma once

#include "base/json.h"

namespace paddock::profiles {

// A YAML or JSON document. One whose aliases make it very large is refused.
Result<Json> parse_yaml(const std::string& text);

}  // namespace paddock::profiles

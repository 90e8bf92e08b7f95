#pragma once

#include "policy/profile.h"

namespace paddock::cli {

// The layer for one `-e NAME[=VALUE]`, on top of `profile`. A well-known key becomes a credential,
// and any other secret is refused, since the agent would hold it.
Result<policy::Layer> variable_layer(const std::string& typed, const policy::Profile& profile);

}  // namespace paddock::cli

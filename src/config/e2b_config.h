#pragma once

#include "config/api_config.h"

namespace paddock::config {

// The table [e2b].
struct E2bConfig : Listener {};

// From the root of the daemon's configuration, after [tokens].
void read_e2b_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config

#pragma once

#include "cli/client.h"

// What `paddock allow` and `paddock publish` do, which `paddock resume` has flags for.

namespace paddock::cli {

Task<Status> add_allow_rules(Client& client, std::string sandbox, Strings rules);
Task<Status> publish_ports(Client& client, std::string sandbox, Strings ports);

}  // namespace paddock::cli

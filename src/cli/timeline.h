#pragma once

#include <functional>

#include "cli/client.h"

namespace paddock::cli {

using PageReader = std::function<void(const std::vector<contract::Event>& events)>;

// Reads a sandbox's events from after `after` to its present end, however fast more are added.
// Returns the last id.
Task<Result<std::int64_t>> read_timeline(Client& client, std::string name, std::int64_t after,
                                         const PageReader& take);

}  // namespace paddock::cli

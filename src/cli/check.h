#pragma once

#include "base/result.h"
#include "cli/options.h"

namespace paddock::cli {

Result<int> check_command(const Options& options);

}  // namespace paddock::cli

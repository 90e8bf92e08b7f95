#pragma once

#include "cli/client.h"
#include "cli/options.h"

// The steps of `paddock run`, for commands that need a jail but not its output.

namespace paddock::cli {

// The new sandbox, as the API shows it.
Task<Result<Json>> create_sandbox(Client& client, const Options& options);

// Starts a sandbox that is not running, and first fills its copy if it `is_new`. The jail ends if
// the reply is destroyed.
Task<Result<http::Response>> start_held(Client& client, Json sandbox, Strings command, bool is_new);

// Runs a stopped sandbox's command on this terminal, and returns its exit code.
Task<Result<int>> start_without_keys(Client& client, Json sandbox, Options options);

}  // namespace paddock::cli

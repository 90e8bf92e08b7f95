#pragma once

#include <string>

#include "cli/client.h"
#include "cli/output.h"

namespace paddock::cli {

struct BatchResult {
  std::string output;  // stdout and stderr together
  Strings notices;
  contract::Exit exit{.exit_code = exit_own_failure};
};

// Starts a jail for a command of Paddock's own, gives it all of `input` (a pipe, or none) as stdin,
// and waits for its end. Its stdin ends only if `input_is_whole` then succeeds.
// `start` is the request, to which this adds what it needs.
Task<Result<BatchResult>> run_batch(Client& client, std::string sandbox, contract::Start start,
                                    Fd input, std::function<Status()> input_is_whole = nullptr);

}  // namespace paddock::cli

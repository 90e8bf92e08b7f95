#pragma once

#include <string>

#include "cli/client.h"

namespace paddock::cli {

struct BatchResult {
  int exit_code = 0;
  std::string output;  // stdout and stderr together
  Strings notices;
  Json exit;
};

// Starts a jail for a command of Paddock's own, gives it all of `input` (a pipe, or none) as stdin,
// and waits for its end. `start` is the request, to which this adds what it needs.
Task<Result<BatchResult>> run_batch(Client& client, std::string sandbox, JsonObject start,
                                    Fd input);

}  // namespace paddock::cli

#pragma once

#include <map>
#include <string>

#include "base/async.h"

namespace paddock::llmproxy {

// Names that one request at a time may work under: conversations, and idempotency keys.
class Claims {
 public:
  // Nothing, if another request has the name. A retry waits for an attempt with the same `request`,
  // whose end may be just about to be noticed.
  Task<std::optional<Cleanup>> take(std::string name, std::string request, bool is_retry,
                                    Cancellation& abandoned);

 private:
  std::map<std::string, std::string> holders_;
  Signal released_;
};

}  // namespace paddock::llmproxy

#pragma once

#include <string>

#include "base/json.h"
#include "store/checkpoints.h"

namespace paddock::store {

struct Fork {
  std::string source;  // ids
  std::string target;
  std::string source_name;
  std::string target_name;
  std::int64_t checkpoint = 0;  // the last that it gets
  std::int64_t turn = 0;        // likewise
  Json jail;
};

// Gives a new sandbox the history, the checkpoints and the spending of another up to that point, in
// one transaction. The owner's daily totals stay as they are.
Status fork_sandbox(Database& database, const Fork& fork);

}  // namespace paddock::store

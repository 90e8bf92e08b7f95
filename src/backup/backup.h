#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"
#include "base/text.h"

namespace paddock::backup {

struct Made {
  std::int64_t sandboxes = 0;
  std::int64_t files = 0;
  std::int64_t bytes = 0;  // of the backup
  Strings left_out;        // each is a path and a cause
};

// Writes a state folder to a new file, which appears whole or not at all. A daemon may be using the
// folder. The database is that of one moment, and all else is at least as new.
Result<Made> make_backup(const std::string& state, const std::string& file);

}  // namespace paddock::backup

#pragma once

#include <string>

#include "backup/format.h"

namespace paddock::backup {

// Makes a state folder from a backup, where there is none or an empty one, and marks that on the
// daemon's timeline. After an error nothing of the backup is there.
Result<Label> restore(const std::string& file, const std::string& state);

}  // namespace paddock::backup

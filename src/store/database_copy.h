#pragma once

#include <string>

#include "base/result.h"

namespace paddock::store {

// Copies any SQLite file, as it is at one moment, to a new one. Its writers are not held up.
Status copy_database(const std::string& from, const std::string& to);

}  // namespace paddock::store

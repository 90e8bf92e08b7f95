#pragma once

#include <map>
#include <set>
#include <string>

#include "base/result.h"
#include "base/text.h"

namespace paddock::jail {

// Host paths that a jail must see at their own place.
struct Exposure {
  std::set<std::string> paths;  // without links
  StringMap links;              // the links on the way to them, and where each points
};

struct Traced {
  std::string real;
  StringMap links;
};

// Resolves an absolute path as the kernel would, and notes every link on the way.
Result<Traced> trace_path(const std::string& path);

// The host's folders that every jail sees, read-only.
const Strings& system_folders();

}  // namespace paddock::jail

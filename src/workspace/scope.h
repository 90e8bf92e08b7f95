#pragma once

#include <set>
#include <string>
#include <vector>

#include "workspace/capture.h"
#include "workspace/patterns.h"

namespace paddock::workspace {

// Answers for a scope which paths it covers. The paths are absolute.
class ScopeFilter {
 public:
  explicit ScopeFilter(const Scope& scope);

  bool hides(const std::string& path) const;
  bool leaves_out(const std::string& path, bool is_folder) const;
  // Equal for scopes that cover the same.
  std::string key() const;

 private:
  bool is_wanted(const std::string& path) const;

  Scope scope_;
  std::vector<PathPattern> hidden_;
  std::vector<std::pair<PathPattern, bool>> excluded_;  // with whether it is for folders only
};

// The folders at the top of the tree that its `exclude` leaves out.
Strings excluded_at_top(const Scope& scope);

}  // namespace paddock::workspace

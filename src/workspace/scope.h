#pragma once

#include <set>
#include <string>
#include <vector>

#include "workspace/capture.h"
#include "workspace/patterns.h"

namespace paddock::workspace {

// What its name says about leaving a path out, from the least to the most.
enum class NameMark : std::uint8_t {
  None,
  Output,       // a rebuildable folder's name, away from its usual place: only if git ignores it
  Rebuildable,  // if git ignores it, or there is no git
  Excluded,
};

// Answers for a scope which paths it covers. The paths are absolute.
class ScopeFilter {
 public:
  explicit ScopeFilter(const Scope& scope);

  bool hides(const std::string& path) const;
  // Whether it is not even looked at.
  bool skips(const std::string& path) const;
  NameMark mark_of(const std::string& path, bool is_folder) const;
  bool includes(const std::string& path) const;
  // Equal for scopes that cover the same.
  std::string key() const;

 private:
  struct Marking {
    PathPattern pattern;
    bool is_for_folders = false;
    NameMark mark = NameMark::None;
  };
  bool is_wanted(const std::string& path) const;

  Scope scope_;
  std::vector<PathPattern> hidden_;
  std::vector<Marking> markings_;  // the strongest first
  std::vector<PathPattern> included_;
};

}  // namespace paddock::workspace

#include "workspace/scope.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/json.h"

namespace paddock::workspace {

ScopeFilter::ScopeFilter(const Scope& scope) : scope_(scope) {
  for (const std::string& typed : scope.hide) hidden_.emplace_back(typed, scope.root);
  const auto from_root = [&](const std::string& typed) {
    return PathPattern(typed.starts_with('/') ? "." + typed : typed, scope.root);
  };
  for (const std::string& typed : scope.exclude)
    markings_.push_back({from_root(typed), typed.ends_with('/'), NameMark::Excluded});
  for (const std::string& typed : scope.rebuildable)
    markings_.push_back({from_root(typed), true, NameMark::Rebuildable});
  for (const std::string& typed : scope.rebuildable) {
    if (typed.starts_with('/'))
      markings_.push_back({from_root(typed.substr(1)), true, NameMark::Output});
  }
  for (const std::string& typed : scope.include) included_.push_back(from_root(typed));
}

bool ScopeFilter::hides(const std::string& path) const {
  return std::ranges::any_of(hidden_, [&](const PathPattern& one) { return one.matches(path); });
}

// On the way to one of `only`, or within it.
bool ScopeFilter::is_wanted(const std::string& path) const {
  const Strings names = split(std::string_view(path).substr(scope_.root.size()), "/");
  return std::ranges::any_of(scope_.only, [&](const std::string& typed) {
    const Strings globs = split(typed, "/");
    for (size_t i = 0; i < std::min(globs.size(), names.size()); ++i) {
      if (fnmatch(globs[i].c_str(), names[i].c_str(), 0) != 0) return false;
    }
    return true;
  });
}

bool ScopeFilter::skips(const std::string& path) const {
  return contains(scope_.skipped, path) || (!scope_.only.empty() && !is_wanted(path));
}

NameMark ScopeFilter::mark_of(const std::string& path, bool is_folder) const {
  if (path.ends_with("/.git") || path.find("/.git/", scope_.root.size()) != std::string::npos)
    return NameMark::None;
  const auto found = std::ranges::find_if(markings_, [&](const Marking& one) {
    return (is_folder || !one.is_for_folders) && one.pattern.matches(path);
  });
  return found == markings_.end() ? NameMark::None : found->mark;
}

bool ScopeFilter::includes(const std::string& path) const {
  for (std::string way = path; way.size() > scope_.root.size(); way = parent_of(way)) {
    if (std::ranges::any_of(included_, [&](const PathPattern& one) { return one.matches(way); }))
      return true;
  }
  return false;
}

std::string ScopeFilter::key() const {
  return sha256({to_text(JsonArray{scope_.root, to_json(scope_.exclude), to_json(scope_.hide),
                                   to_json(scope_.skipped), to_json(scope_.only),
                                   to_json(scope_.rebuildable), scope_.is_project}),
                 scope_.veil ? scope_.veil->key() : ""});
}

}  // namespace paddock::workspace

#include "workspace/scope.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/json.h"

namespace paddock::workspace {

ScopeFilter::ScopeFilter(const Scope& scope) : scope_(scope) {
  for (const std::string& typed : scope.hide) hidden_.emplace_back(typed, scope.root);
  for (const std::string& typed : scope.exclude)
    excluded_.emplace_back(PathPattern(typed.starts_with('/') ? "." + typed : typed, scope.root),
                           typed.ends_with('/'));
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

bool ScopeFilter::leaves_out(const std::string& path, bool is_folder) const {
  if (contains(scope_.skipped, path) || (!scope_.only.empty() && !is_wanted(path))) return true;
  if (path.ends_with("/.git") || path.find("/.git/", scope_.root.size()) != std::string::npos)
    return false;
  return std::ranges::any_of(excluded_, [&](const auto& one) {
    return (is_folder || !one.second) && one.first.matches(path);
  });
}

std::string ScopeFilter::key() const {
  return sha256({to_text(JsonArray{scope_.root, to_json(scope_.exclude), to_json(scope_.hide),
                                   to_json(scope_.skipped), to_json(scope_.only)}),
                 scope_.veil ? scope_.veil->key() : ""});
}

Strings excluded_at_top(const Scope& scope) {
  const ScopeFilter filter(scope);
  Strings names = list_folder(scope.root);
  std::erase_if(names, [&](const std::string& name) {
    const std::string path = join_path(scope.root, name);
    return !is_folder(path) || !filter.leaves_out(path, true);
  });
  return names;
}

}  // namespace paddock::workspace

#include "workspace/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

#include "base/files.h"

namespace paddock::workspace {
namespace {

// "app/[id]" is more likely a name than a class of characters, so it matches as either.
bool segment_matches(const std::string& pattern, const char* name) {
  return pattern == name || fnmatch(pattern.c_str(), name, 0) == 0;
}

}  // namespace

PathPattern::PathPattern(std::string_view typed, const std::string& base)
    : base_(typed.starts_with('/') ? "/" : base), segments_(split(typed, "/")) {
  if (segments_.size() == 1 && !typed.starts_with('/')) segments_.insert(segments_.begin(), "**");
  std::erase(segments_, ".");
  while (!segments_.empty() && segments_.front() == "..") {
    base_ = parent_of(base_);
    segments_.erase(segments_.begin());
  }
  // Hiding all that is in a folder is hiding the folder.
  if (segments_.size() > 1 && segments_.back() == "**") segments_.pop_back();
}

bool PathPattern::matches(const std::string& path) const {
  if (segments_.empty() || !segment_matches(segments_.back(), &path[path.rfind('/') + 1]) ||
      !is_within(path, base_)) {
    return false;
  }
  return globs_match(segments_, split(std::string_view(path).substr(base_.size()), "/"),
                     segment_matches);
}

bool globs_match(const Strings& globs, const Strings& names,
                 bool (*fits)(const std::string& glob, const char* name)) {
  // reach[i]: the globs so far match the first i names.
  std::vector<bool> reach{true};
  reach.resize(names.size() + 1);
  for (const std::string& glob : globs) {
    if (glob == "**") {
      std::fill(std::find(reach.begin(), reach.end(), true), reach.end(), true);
      continue;
    }
    for (size_t i = names.size(); i > 0; --i) {
      reach[i] = reach[i - 1] && fits(glob, names[i - 1].c_str());
    }
    reach[0] = false;
  }
  return reach.back();
}

bool is_run_by_host_tools(const std::string& path) {
  static const Strings entries = [] {
    const char* text =
#include "generated/run_by_host_tools.inc"
        ;
    Strings lines = split(text, "\n");
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
    return lines;
  }();
  const auto names_it = [&](std::string_view entry) {
    return entry.ends_with('*') ? contains(path, entry.substr(0, entry.size() - 1))
                                : path.ends_with(entry);
  };
  return !contains(path, "/node_modules/") && std::ranges::any_of(entries, names_it);
}

}  // namespace paddock::workspace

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
  const Strings names = split(std::string_view(path).substr(base_.size()), "/");
  // reach[i]: the segments so far match the first i names.
  std::vector<bool> reach{true};
  reach.resize(names.size() + 1);
  for (const std::string& segment : segments_) {
    if (segment == "**") {
      std::fill(std::find(reach.begin(), reach.end(), true), reach.end(), true);
      continue;
    }
    for (size_t i = names.size(); i > 0; --i) {
      reach[i] = reach[i - 1] && segment_matches(segment, names[i - 1].c_str());
    }
    reach[0] = false;
  }
  return reach.back();
}

bool is_run_by_host_tools(const std::string& path) {
  static const Strings endings = split(
      "/.envrc /.mise.toml /mise.toml /.nvim.lua /.exrc /.dir-locals.el /.gdbinit /.npmrc "
      "/.yarnrc.yml "
      "/.cargo/config.toml /.vscode/tasks.json /.vscode/settings.json /.vscode/launch.json "
      "/.vscode/mcp.json .code-workspace /.idea/workspace.xml /.zed/tasks.json /.zed/settings.json "
      "/.mcp.json /.claude/settings.json /.claude/settings.local.json /.codex/config.toml "
      "/.cursor/mcp.json /.cursor/hooks.json /.gemini/settings.json /opencode.json "
      "/.pre-commit-config.yaml /lefthook.yml /.lefthook.yml /git-rebase-todo /paddock.toml",
      " ");
  static const Strings folders = split(
      "/.husky/ /.githooks/ /.claude/hooks/ /.opencode/plugin /.devcontainer/ /.github/workflows/ "
      "/.idea/runConfigurations/",
      " ");
  return !contains(path, "/node_modules/") &&
         (std::any_of(endings.begin(), endings.end(),
                      [&](const std::string& ending) { return path.ends_with(ending); }) ||
          std::any_of(folders.begin(), folders.end(),
                      [&](const std::string& folder) { return contains(path, folder); }));
}

}  // namespace paddock::workspace

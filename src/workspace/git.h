#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

// What git's own files say. Git is never run here.

namespace paddock::workspace {

struct GitSetting {
  std::string key;  // "section.name" in lower case, without the subsection; empty if not understood
  std::string value;
  std::string line;  // with its section, as written
};

// Stricter than git: a line that could be read in two ways is not understood, and nor is the rest
// of a text that would take too much memory.
std::vector<GitSetting> parse_git_config(std::string_view text);
std::vector<GitSetting> read_git_config(const std::string& file);

// Whether git would take the folder for a repository's.
bool is_git_folder(const std::string& folder);

// The real path that a ".git" file or link leads to, if it leads anywhere.
std::optional<std::string> follow_git_pointer(const std::string& pointer);

// For a linked worktree or a submodule: the repository folder outside `project` that it needs.
// The ".git" file is the agent's to forge, so the repository must point back at the project.
std::optional<std::string> repository_outside(const std::string& project);

// For REPOSITORY/worktrees/NAME: the work tree that it belongs to, if that points back at it.
std::optional<std::string> checkout_of(const std::string& folder);

// The folders in which the repository looks for objects besides its own. The agent can forge them.
Strings borrowed_objects(const std::string& folder);

// Whether the index of the repository at `project` seems to list the path, or files beneath it.
bool is_tracked(const std::string& project, const std::string& path);

// Something that would make the host's git run a command, or act outside the trees.
struct Hazard {
  std::string path;
  std::string why;
  std::string fingerprint;  // the same for as long as the hazard is
  bool is_a_setting = false;
};

std::vector<Hazard> hazards_in_git_folder(const std::string& folder, const Strings& roots);
std::vector<Hazard> hazards_in_git_pointer(const std::string& pointer, const Strings& roots);

// The text of a configuration with only its harmless settings, and those with these fingerprints.
std::string config_without_hazards(const std::string& file, const Strings& roots,
                                   const std::set<std::string>& approved);

}  // namespace paddock::workspace

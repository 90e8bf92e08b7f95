#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "workspace/git_index.h"

namespace paddock::workspace {

// The lines of a file that gitignore(5) describes.
class IgnoreRules {
 public:
  // These outrank the earlier ones.
  void add(std::string_view text);
  // For a path from the rules' folder. Nothing if no rule speaks of it.
  std::optional<bool> ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    Strings globs;  // one for each name on the way
    bool is_anchored = false;
    bool is_negated = false;
    bool is_for_folders = false;
  };
  std::vector<Rule> rules_;
};

// What the ignore rules in and around `root` say, tracked or not. Each file of rules is read once.
// The paths are absolute.
class GitIgnores {
 public:
  // `global` is the text of the user's own rules. With `looks_above`, a repository around `root`
  // counts, unless it ignores all of `root`, as one for a home folder's settings would.
  GitIgnores(std::string root, std::string global, bool looks_above, FileReader read);

  bool is_in_repository(const std::string& path);
  bool ignores(const std::string& path, bool is_folder);

 private:
  struct Level {
    size_t prefix = 0;  // the length of its path, with a final slash
    bool is_in_repository = false;
    bool is_ignored = false;
    const Level* above = nullptr;  // within the same repository
    IgnoreRules rules;
  };
  static bool is_ignored_in(const Level& folder, std::string_view path, bool is_folder);
  const Level& level_of(const std::string& folder);
  IgnoreRules rules_of_repository(const std::string& top) const;

  std::string root_;
  std::string global_;
  bool looks_above_;
  FileReader read_;
  std::map<std::string, Level> levels_;
};

}  // namespace paddock::workspace

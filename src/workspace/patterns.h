#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace paddock::workspace {

// A glob over paths, read as in .gitignore: without a slash it matches a name at any depth, with
// one it starts at `base`, and "**" stands for any number of folders. It may also be absolute.
class PathPattern {
 public:
  PathPattern(std::string_view typed, const std::string& base);

  bool matches(const std::string& path) const;
  // Whether moving a folder could take a file out of the pattern's reach.
  bool is_anchored() const { return segments_.size() != 2 || segments_[0] != "**"; }

 private:
  std::string base_;
  Strings segments_;
};

// Whether each glob fits one name, in order. "**" fits any number of them.
bool globs_match(const Strings& globs, const Strings& names,
                 bool (*fits)(const std::string& glob, const char* name));

// Whether the path is one that editors, shells, agents or hook managers act on without being asked.
bool is_run_by_host_tools(const std::string& path);

}  // namespace paddock::workspace

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workspace/git_view.h"
#include "workspace/scope.h"

namespace paddock::workspace {

// Which of the files that git does not track fit into a scope's `max_bytes`.
struct Cutoff {
  std::int64_t size = 0;  // those that are smaller,
  std::int64_t ties = 0;  // and this many of just that size

  static Cutoff of(std::vector<std::int64_t> sizes, std::int64_t max_bytes);
  // Uses a tie up.
  bool admits(std::int64_t bytes);
};

// Decides during one walk what a checkpoint holds. Git's files are read only when a name or a size
// raises the question. The paths are absolute.
class Coverage {
 public:
  static constexpr std::int64_t max_ignored_bytes = 100 * mib;

  // What a path has from the folders above it.
  struct Place {
    NameMark mark = NameMark::None;
    bool is_unwanted = false;
    bool is_repository = false;
    bool in_git = false;
  };

  // What any of the `earlier` trees holds stays covered, whatever becomes of git's index and rules.
  Coverage(const Scope& scope, const ScopeFilter& filter, ContentStore& content,
           std::vector<Hash> earlier);

  Place place_of(const Place& above, const std::string& path, NameMark mark, bool is_folder);
  // If a folder is covered, each thing in it is asked about in turn.
  bool covers_folder(const Place& place, const std::string& path);
  bool covers_file(const Place& place, const std::string& path, std::int64_t size);
  bool is_tracked(const std::string& path) { return git_.tracks(path); }
  // Whether an earlier tree holds the file with at least half that size.
  bool has_had_room(const std::string& path, std::int64_t size);

 private:
  bool was_covered(const std::string& path) { return has_had_room(path, 0); }

  const Scope& scope_;
  const ScopeFilter& filter_;
  GitView git_;
  TreeReader trees_;
  std::vector<Hash> earlier_;
};

// Whether git ignores what is at the path, or the scope's names would leave it out.
bool is_leftover(const Scope& scope, const std::string& path);

}  // namespace paddock::workspace

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace paddock::operations {

// The room that some trees take on the disk, with each block counted once.
struct Tally {
  struct Tree {
    std::int64_t bytes = 0;       // without the other trees that lie in it
    std::int64_t changed_at = 0;  // of its newest file
  };
  std::map<std::string, Tree> trees;
  // Of files that have a hard link elsewhere, which deleting these trees would not free.
  std::int64_t linked_bytes = 0;

  // For a worker. A root may be a file, or missing.
  static Tally of(const std::set<std::string>& roots);
};

}  // namespace paddock::operations

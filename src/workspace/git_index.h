#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace paddock::workspace {

// Whether git is changing the innermost repository around the file. It writes its index last.
bool is_being_checked_out(const std::string& path);

// Whether two indexes differ only in what they note of the files on the disk.
bool stages_the_same(std::string_view one, std::string_view other);

// What git tracks. Each repository's index is read once, when it is first asked about.
class TrackedFiles {
 public:
  // Whether the innermost repository around the file lists it.
  bool has(const std::string& path) { return id_of(path).has_value(); }
  // And with exactly these bytes.
  bool has_as(const std::string& path, std::string_view bytes);

 private:
  // Each entry is an object id and a path, in the order of the paths.
  struct Index {
    size_t id_size = 0;
    std::string entries;
    std::vector<std::pair<size_t, size_t>> places;  // each path's offset and size
  };
  static Index read_index(const std::string& git);

  std::optional<std::string> id_of(const std::string& path);

  std::map<std::string, std::optional<Index>> indexes_;  // by folder; nothing: it has no .git
};

}  // namespace paddock::workspace

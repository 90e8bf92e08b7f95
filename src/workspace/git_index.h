#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace paddock::workspace {

// Whether git is changing the innermost repository around the file. It writes its index last.
bool is_being_checked_out(const std::string& path);

// Whether two indexes differ only in what they note of the files on the disk.
bool stages_the_same(std::string_view one, std::string_view other);

// The git folder of the work tree `top`; and for a linked worktree's, the one that it shares.
std::string git_folder_at(const std::string& top);
std::string common_git_folder(const std::string& git);

// Gives a regular file of at most `limit` bytes.
using FileReader = std::function<std::optional<std::string>(const std::string& path, size_t limit)>;
std::optional<std::string> read_from_disk(const std::string& path, size_t limit);

// What git tracks. Each repository's index is read once, when it is first asked about.
class TrackedFiles {
 public:
  TrackedFiles() = default;
  explicit TrackedFiles(FileReader read) : read_(std::move(read)) {}

  // Whether the innermost repository around the file lists it.
  bool has(const std::string& path) { return id_of(path).has_value(); }
  // And with exactly these bytes.
  bool has_as(const std::string& path, std::string_view bytes);
  // Whether it lists the path or anything beneath it. With a split index, it may have done so only
  // until lately.
  bool lists(const std::string& path);

 private:
  // Each entry is an object id and a path, in the order of the paths.
  struct Index {
    size_t id_size = 0;
    std::string entries;
    std::vector<std::pair<size_t, size_t>> places;  // each path's offset and size

    // The place of the first path that is not less, and that path; empty if there is none.
    std::pair<size_t, std::string_view> first_from(std::string_view name) const;
  };
  struct Repository {
    size_t prefix = 0;  // the length of its top's path, with a final slash
    Index index;
    std::vector<Index> shared;
  };
  Index read_index(const std::string& file, size_t id_size) const;
  Repository read_repository(const std::string& top) const;
  const Repository* repository_around(const std::string& path);

  std::optional<std::string> id_of(const std::string& path);

  FileReader read_ = read_from_disk;
  std::map<std::string, std::optional<Repository>> repositories_;  // by folder
};

}  // namespace paddock::workspace

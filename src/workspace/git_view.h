#pragma once

#include <memory>
#include <string>

#include "workspace/capture.h"
#include "workspace/git_ignore.h"
#include "workspace/tree_reader.h"

namespace paddock::workspace {

// What git would say of a scope's files at one moment. The paths are absolute.
class GitView {
 public:
  // As they are on the disk.
  explicit GitView(const Scope& scope) : GitView(scope, read_from_disk) {}
  // As the tree has them. The reader must outlast this.
  GitView(const Scope& scope, TreeReader& trees, const Hash& tree);

  bool is_in_repository(const std::string& path);
  // The path, or anything beneath it.
  bool tracks(const std::string& path);
  // By its rules alone, which do not hold for what it tracks.
  bool ignores(const std::string& path, bool is_folder);

 private:
  GitView(const Scope& scope, const FileReader& read);
  // The path in the original, if that is to be asked.
  std::optional<std::string> in_original(const std::string& path);

  std::string root_;
  std::string original_;
  TrackedFiles tracked_;
  GitIgnores ignores_;
  GitIgnores ignores_of_original_;
};

}  // namespace paddock::workspace

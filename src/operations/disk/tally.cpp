#include "operations/disk/tally.h"

#include <sys/stat.h>

#include "sandbox/layers.h"
#include "workspace/tree.h"

namespace paddock::operations {

Tally Tally::of(const std::set<std::string>& roots) {
  struct Linked {
    Tree* first;
    std::int64_t bytes;
    nlink_t names_unseen;
  };
  std::map<std::pair<dev_t, ino_t>, Linked> linked;
  const auto count = [&](const std::string& path, Tree& tree) {
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) return false;
    // What it shows is counted where it lies.
    if (S_ISDIR(info.st_mode) && is_layered_view(path)) return false;
    const std::int64_t bytes = info.st_blocks * 512;
    tree.changed_at = std::max<std::int64_t>(tree.changed_at, info.st_ctim.tv_sec * 1000);
    if (S_ISDIR(info.st_mode) || info.st_nlink <= 1) {
      tree.bytes += bytes;
    } else {
      const Linked fresh{&tree, bytes, info.st_nlink};
      --linked.try_emplace({info.st_dev, info.st_ino}, fresh).first->second.names_unseen;
    }
    return S_ISDIR(info.st_mode);
  };
  Tally tally;
  for (const std::string& root : roots) {
    Tree& tree = tally.trees[root];
    if (!count(root, tree)) continue;
    workspace::walk(root, [&](const std::string& path, unsigned char /*type*/) {
      return !roots.contains(path) && count(path, tree);
    });
  }
  for (const auto& [inode, file] : linked)
    (file.names_unseen == 0 ? file.first->bytes : tally.linked_bytes) += file.bytes;
  return tally;
}

}  // namespace paddock::operations

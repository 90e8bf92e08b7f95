#include "workspace/lookout.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/apply.h"
#include "workspace/restore.h"

namespace paddock::workspace {

Lookout::Lookout(const std::string& root, const std::vector<Change>& changes, const Veil* veil) {
  TrackedFiles tracked;
  for (const Change& change : changes) {
    if (!change.before || is_folder_node(change.before)) continue;
    const std::string path = join_path(root, change.path);
    // Before the reading, so that a write during it shows.
    const auto stamp = stamp_of(AT_FDCWD, path);
    if (stamp && has_content(path, *change.before, veil, tracked)) seen_[change.path] = *stamp;
  }
}

std::optional<Lookout::Stamp> Lookout::stamp_of(int parent, const std::string& name) {
  struct stat info{};
  if (fstatat(parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return Stamp(info.st_ino, info.st_mode, info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
}

bool Lookout::is_as_seen(int parent, const std::string& name, const std::string& path) const {
  const auto found = seen_.find(path);
  return found != seen_.end() && stamp_of(parent, name) == found->second;
}

Status Lookout::spare(const std::string& path) {
  spared_.push_back(path);
  return done;
}

// For a person's version that is under the name `incoming`, and whose own name is taken again.
Status Lookout::rescue(int parent) {
  const std::string name = "rescued-" + hex(random_bytes(4));
  if (renameat(parent, incoming, parent, name.c_str()) != 0) return os_error("cannot put it back");
  return fail("it keeps changing; one of its versions is now beside it, as {}", name);
}

Status Lookout::replace(int parent, const std::string& path) {
  const std::string name = name_of(path);
  const auto move = [&](unsigned flags) {
    return renameat2(parent, incoming, parent, name.c_str(), flags) == 0;
  };
  const auto finish = [&](Status outcome) {
    unlinkat(parent, incoming, 0);
    return outcome;
  };
  const auto ours = stamp_of(parent, incoming);
  const bool is_taken = stamp_of(parent, name).has_value();
  if (is_taken && !is_as_seen(parent, name, path)) return finish(spare(path));
  if (!move(is_taken ? RENAME_EXCHANGE : RENAME_NOREPLACE)) {
    if (errno == EEXIST || errno == ENOENT) return finish(spare(path));
    // A filesystem such as NFS knows neither flag.
    return finish(errno == EINVAL && move(0) ? Status(done) : os_error("cannot replace it"));
  }
  if (!is_taken || is_as_seen(parent, incoming, path)) return finish(done);
  if (!move(RENAME_EXCHANGE) || stamp_of(parent, incoming) != ours) return rescue(parent);
  return finish(spare(path));
}

Status Lookout::remove(int parent, const std::string& path) {
  const std::string name = name_of(path);
  if (!is_as_seen(parent, name, path)) return spare(path);
  if (name != incoming) unlinkat(parent, incoming, 0);
  if (renameat(parent, name.c_str(), parent, incoming) != 0)
    return errno == ENOENT ? Status(done) : os_error("cannot remove it");
  if (is_as_seen(parent, incoming, path))
    return unlinkat(parent, incoming, 0) == 0 ? Status(done) : os_error("cannot remove it");
  if (renameat2(parent, incoming, parent, name.c_str(), RENAME_NOREPLACE) != 0)
    return rescue(parent);
  return spare(path);
}

}  // namespace paddock::workspace

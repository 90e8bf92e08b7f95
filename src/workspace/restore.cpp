#include "workspace/restore.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <list>
#include <ranges>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "workspace/access.h"
#include "workspace/lookout.h"

namespace paddock::workspace {
namespace {

class Writer {
 public:
  Writer(Access root, const Fetch& fetch, Lookout* lookout)
      : root_(std::move(root)), fetch_(fetch), lookout_(lookout) {}
  Writer(const Writer&) = delete;
  ~Writer() {
    while (!open_.empty()) open_.pop_back();
  }

  // Takes away what is to go, or is in the way.
  Status clear(const Change& change) {
    const auto parent = enter(change.path, false);
    if (!parent) return parent.error().code == EACCES ? Status(parent.error()) : done;
    const std::string name = name_of(change.path);
    struct stat info{};
    if (fstatat(*parent, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0) return done;
    const bool is_folder = S_ISDIR(info.st_mode);
    if (change.after && is_folder == (change.after->type == Node::Type::Folder)) return done;
    if (lookout_ != nullptr && !is_folder) return lookout_->remove(*parent, change.path);
    if (unlinkat(*parent, name.c_str(), is_folder ? AT_REMOVEDIR : 0) == 0) return done;
    if (errno != ENOTEMPTY) return os_error("cannot remove it");
    if (!change.after) return done;
    ASSIGN(const std::string ending, rename_aside(*parent, name, "left-out"));
    set_aside.push_back(change.path + ending);
    return done;
  }

  Status put(const Change& change) {
    if (!change.after) return done;
    const Node& node = *change.after;
    ASSIGN(const int parent, enter(change.path, true));
    const std::string name = name_of(change.path);
    if (node.type == Node::Type::Folder) {
      if (mkdirat(parent, name.c_str(), (node.mode & 0777) | 0700) != 0 && errno != EEXIST)
        return os_error("cannot create it");
      return done;
    }
    unlinkat(parent, incoming, 0);
    Status written =
        node.type == Node::Type::Link ? put_link(parent, change) : put_file(parent, change, node);
    if (written && lookout_ != nullptr) return lookout_->replace(parent, change.path);
    if (written && renameat(parent, incoming, parent, name.c_str()) != 0)
      written = os_error("cannot replace it");
    if (!written) unlinkat(parent, incoming, 0);
    return written;
  }

  Status set_folder_mode(const Change& change) {
    if (!change.after || change.after->type != Node::Type::Folder) return done;
    const mode_t mode = change.after->mode & 01777;
    ASSIGN(const int parent, enter(change.path, false));
    ASSIGN(const Fd folder, open_without_links(parent, name_of(change.path), O_PATH | O_DIRECTORY));
    if (chmod(path_of(folder).c_str(), mode) != 0) return os_error("cannot set its mode");
    return done;
  }

  // One by one, since syncing the file system would wait for all that others have written to it.
  Status sync(const Change& change) {
    const auto parent = enter(change.path, false);
    // What cannot be opened has gone, by this change or by a later one.
    if (!parent) return done;
    if (synced_.insert(change.path.substr(0, change.path.rfind('/') + 1)).second)
      TRY(sync_open(*parent));
    if (!change.after || change.after->type != Node::Type::File) return done;
    const auto file = Access::to_file(*parent, name_of(change.path));
    return file ? sync_open(file->get()) : done;
  }

  Strings set_aside;

 private:
  static Status sync_open(int file) {
    return fsync(file) == 0 || errno == EINVAL ? Status(done)
                                               : os_error("cannot write to the disk");
  }

  // The folder that holds the path. Those that the last path shares with it stay open.
  Result<int> enter(const std::string& path, bool create) {
    Strings names = split(path, "/");
    names.pop_back();
    size_t shared = 0;
    for (const auto& [name, folder] : open_) {
      if (shared == names.size() || name != names[shared]) break;
      ++shared;
    }
    while (open_.size() > shared) open_.pop_back();
    const auto top = [this] { return open_.empty() ? root_.get() : open_.back().second.get(); };
    for (; shared < names.size(); ++shared) {
      if (create) mkdirat(top(), names[shared].c_str(), 0755);
      auto folder = Access::to_folder(top(), names[shared], true);
      if (!folder)
        return folder.error().within(
            fmt::format("{} must be a folder, and no link", printable(names[shared])));
      open_.emplace_back(names[shared], std::move(*folder));
    }
    return top();
  }

  Status put_link(int parent, const Change& change) {
    std::string target;
    TRY(fetch_(change, [&](std::string_view piece) -> Status {
      target += piece;
      if (target.size() < PATH_MAX && target.find('\0') == std::string::npos) return done;
      return fail("no link can lead there");
    }));
    if (symlinkat(target.c_str(), parent, incoming) != 0) return os_error("cannot create it");
    return done;
  }

  Status put_file(int parent, const Change& change, const Node& node) {
    ASSIGN(const Fd file, open_without_links(parent, incoming, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(fetch_(change, [&](std::string_view piece) { return write_all(file.get(), piece); }));
    if (fchmod(file.get(), node.mode & 01777) != 0) return os_error("cannot set its mode");
    // The writing starts now, so that little is left to wait for at the end.
    sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    // Root must not leave its own files in another user's project.
    struct stat above{};
    if (geteuid() == 0 && fstat(parent, &above) == 0)
      ignore(fchown(file.get(), above.st_uid, above.st_gid));
    return done;
  }

  Access root_;
  const Fetch& fetch_;
  Lookout* lookout_;
  std::list<std::pair<std::string, Access>> open_;
  std::set<std::string> synced_;  // folders
};

}  // namespace

bool is_plain_path(const std::string& path) {
  const Strings names = split(path, "/");
  return !names.empty() && join(names, "/") == path && std::ranges::all_of(names, is_plain_name);
}

Result<std::string> rename_aside(int parent, const std::string& name, std::string_view ending) {
  for (int count = 1; count < 1000; ++count) {
    std::string added =
        count == 1 ? fmt::format(".{}", ending) : fmt::format(".{}.{}", count, ending);
    if (renameat2(parent, name.c_str(), parent, (name + added).c_str(), RENAME_NOREPLACE) == 0)
      return added;
    if (errno != EEXIST) break;
  }
  return os_error("cannot set it aside");
}

Status write_changes(const std::string& root, const std::vector<Change>& changes,
                     const Fetch& fetch, Lookout* lookout, Strings* set_aside) {
  for (const Change& change : changes) {
    if (!is_plain_path(change.path))
      return fail(Fault::Invalid, "\"{}\" is no path in a tree",
                  printable(shorten(change.path, 200)));
  }
  if (changes.empty()) return done;
  if (!exists(root)) TRY(make_private_folders(root));
  ASSIGN(const Fd above, open_without_links(AT_FDCWD, parent_of(root), O_PATH | O_DIRECTORY));
  auto top = Access::to_folder(above.get(), name_of(root), true);
  if (!top) return top.error().within(root);
  Writer writer(std::move(*top), fetch, lookout);
  const auto step = [&](Status (Writer::*action)(const Change&), const auto& order) -> Status {
    for (const Change& change : order) {
      if (const Status outcome = (writer.*action)(change); !outcome)
        return outcome.error().within(printable(shorten(change.path, 300)));
    }
    return done;
  };
  TRY(step(&Writer::clear, std::views::reverse(changes)));
  TRY(step(&Writer::put, changes));
  TRY(step(&Writer::set_folder_mode, std::views::reverse(changes)));
  if (set_aside != nullptr) *set_aside = writer.set_aside;
  return step(&Writer::sync, changes);
}

Fetch fetch_from(ContentStore& content) {
  return [&content](const Change& change, const Sink& sink) {
    return read_bytes(content, change.after.value_or(Node()), sink);
  };
}

Status restore(ContentStore& content, const std::string& root, const Hash& now,
               const Hash& wanted) {
  ASSIGN(const auto changes, compare(content, now, wanted));
  return write_changes(root, changes, fetch_from(content));
}

}  // namespace paddock::workspace

#include "workspace/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/files.h"

namespace paddock::workspace {
namespace {

// A folder that can be entered but not listed would hide its content from here and not from git,
// so its owner gets the right to list it back.
Result<Fd> open_folder(const std::string& path) {
  auto folder = open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
  if (folder || folder.error().code != EACCES) return folder;
  ASSIGN(const Fd handle, open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY));
  struct stat info{};
  if (fstat(handle.get(), &info) == 0 && (info.st_mode & S_IXUSR) != 0) {
    chmod(path_of(handle).c_str(), (info.st_mode & 07777) | S_IRUSR);
  }
  return open_without_links(handle.get(), ".", O_RDONLY | O_DIRECTORY);
}

bool set_folder_mode(const std::string& path, mode_t mode) {
  const auto handle = open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  return handle && chmod(path_of(*handle).c_str(), mode & 07777) == 0;
}

std::string identity_at(int folder, const char* path) {
  struct statx info{};
  if (statx(folder, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) != 0)
    return "";
  return fmt::format("{}.{}.{}", info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
}

}  // namespace

std::string identity_of(const std::string& path) {
  return identity_at(AT_FDCWD, path.c_str());
}

std::string identity_of(const Fd& file) {
  return identity_at(file.get(), "");
}

void for_each_entry(int folder, const std::function<void(const char*, unsigned char)>& each) {
  std::string buffer(32768, '\0');
  for (ssize_t size = 0; (size = getdents64(folder, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") {
        each(entry->d_name, entry->d_type);
      }
    }
  }
}

std::int64_t disk_usage(const Strings& roots) {
  std::int64_t bytes = 0;
  std::set<std::pair<dev_t, ino_t>> linked;
  std::vector<std::pair<std::string, mode_t>> unlocked;
  for (Strings pending = roots; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const auto folder = open_folder(path);
    if (!folder) continue;
    for_each_entry(folder->get(), [&](const char* name, unsigned char /*type*/) {
      struct stat info{};
      if (fstatat(folder->get(), name, &info, AT_SYMLINK_NOFOLLOW) != 0) return;
      if (S_ISDIR(info.st_mode)) {
        pending.push_back(join_path(path, name));
        // A folder without permissions would hide its size, so its owner has them for a moment.
        if ((info.st_mode & S_IXUSR) == 0 && geteuid() != 0 &&
            set_folder_mode(pending.back(), info.st_mode | S_IRUSR | S_IXUSR)) {
          unlocked.emplace_back(pending.back(), info.st_mode);
        }
      } else if (info.st_nlink > 1 && !linked.emplace(info.st_dev, info.st_ino).second) {
        return;
      }
      // An empty file still takes an inode, of which a disk has only so many.
      bytes += std::max<std::int64_t>(info.st_blocks, 1) * 512;
    });
  }
  for (; !unlocked.empty(); unlocked.pop_back())
    set_folder_mode(unlocked.back().first, unlocked.back().second);
  return bytes;
}

void walk(const std::string& top, const Visit& visit,
          const std::function<void(const std::string&, const Result<Fd>&)>& opened) {
  for (Strings pending{top}; !pending.empty();) {
    const std::string path = std::move(pending.back());
    pending.pop_back();
    const auto folder = open_folder(path);
    if (opened) opened(path, folder);
    if (!folder) continue;
    for_each_entry(folder->get(), [&](const char* name, unsigned char type) {
      std::string inner = join_path(path, name);
      if (visit(inner, type) && may_be_folder(type)) pending.push_back(std::move(inner));
    });
  }
}

Result<std::string> read_plain_file(const std::string& path, size_t limit) {
  ASSIGN(const Fd handle, open_without_links(AT_FDCWD, path, O_PATH));
  struct stat info{};
  if (fstat(handle.get(), &info) != 0 || !S_ISREG(info.st_mode)) return fail("not a regular file");
  return read_file(path_of(handle), limit);
}

bool is_present(const std::string& path) {
  struct stat info{};
  return lstat(path.c_str(), &info) == 0;
}

// These only make the descriptor readable.
constexpr std::uint32_t removals = IN_DELETE | IN_MOVED_FROM;

TreeWatch::TreeWatch(Strings roots, Visit visit)
    : roots_(std::move(roots)),
      visit_(std::move(visit)),
      inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      complete_(static_cast<bool>(inotify_)) {}

void TreeWatch::scan() {
  for (const std::string& root : roots_) enter(root);
}

void TreeWatch::add_watch(const Fd& folder, const std::string& path) {
  const int id = inotify_add_watch(inotify_.get(), path_of(folder).c_str(),
                                   IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_ATTRIB | removals);
  if (id >= 0) folders_[id] = path;
  complete_ = complete_ && id >= 0;
}

void TreeWatch::watch_only(const std::string& folder) {
  if (const auto fd = open_without_links(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY)) {
    add_watch(*fd, folder);
  }
}

// Each folder is watched before it is listed, so no name falls between the two.
void TreeWatch::enter(const std::string& top) {
  walk(top, visit_, [this](const std::string& path, const Result<Fd>& folder) {
    if (folder) add_watch(*folder, path);
    if (!folder && folder.error().code == EACCES) closed_.insert(path);
  });
}

void TreeWatch::catch_up() {
  int waiting = 0;
  ioctl(inotify_.get(), FIONREAD, &waiting);
  std::string buffer(waiting > 0 ? 1U << 20U : 0, '\0');
  const ssize_t size = waiting > 0 ? read(inotify_.get(), buffer.data(), buffer.size()) : 0;
  bool lost = !complete_ || size > static_cast<ssize_t>(buffer.size() / 2);
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(&buffer[at]);
    at += static_cast<ssize_t>(sizeof *event + event->len);
    lost = lost || (event->mask & IN_Q_OVERFLOW) != 0;
    if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
    const auto folder = folders_.find(event->wd);
    if (lost || folder == folders_.end() || event->len == 0 || (event->mask & removals) != 0)
      continue;
    const std::string path = join_path(folder->second, event->name);
    const bool is_new = (event->mask & (IN_CREATE | IN_MOVED_TO)) != 0;
    const unsigned char type = (event->mask & IN_ISDIR) != 0 ? DT_DIR : DT_UNKNOWN;
    if (visit_(path, type) && is_new && type == DT_DIR && is_within_any(path, roots_)) {
      enter(path);
    }
  }
  for (const std::string& path : std::exchange(closed_, {})) enter(path);
  if (lost) scan();
}

}  // namespace paddock::workspace

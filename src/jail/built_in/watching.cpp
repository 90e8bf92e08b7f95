#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "base/files.h"
#include "base/units.h"
#include "contract/messages/files.h"
#include "jail/built_in/built_in.h"
#include "jail/built_in/file_work.h"

namespace paddock::jail::built_in {
namespace {

constexpr std::uint32_t watched_events =
    IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR;

Status tell_change(std::string change, std::string path) {
  const contract::FolderChange line{.change = std::move(change), .path = std::move(path)};
  return write_all(STDOUT_FILENO, to_text(contract::encode(line)) + "\n");
}

std::string beneath(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : join_path(folder, name);
}

// Its paths start at the watched folder, whose own is empty.
class FolderWatch {
 public:
  FolderWatch(Fd inotify, std::string top, bool recursive)
      : inotify_(std::move(inotify)), top_(std::move(top)), recursive_(recursive) {}

  Status run() {
    TRY(add("", false));
    TRY(write_all(STDOUT_FILENO, "\n"));
    std::string events(64 * kib, '\0');
    for (;;) {
      ASSIGN(const size_t size, read_some(inotify_.get(), events.data(), events.size()));
      inotify_event event{};
      for (size_t at = 0; at < size; at += sizeof event + event.len) {
        std::memcpy(&event, &events[at], sizeof event);
        TRY(take(event, event.len > 0 ? &events[at + sizeof event] : ""));
      }
    }
  }

 private:
  // What is in a folder that `is_new` came before its watch did.
  Status add(const std::string& folder, bool is_new) {
    const std::string path = join_path(top_, folder);
    const int number = inotify_add_watch(inotify_.get(), path.c_str(),
                                         watched_events | (folder.empty() ? 0 : IN_DONT_FOLLOW));
    if (number < 0 && !folder.empty() && (errno == ENOENT || errno == ENOTDIR)) return done;
    if (number < 0 && errno == ENOSPC) return refusal(E2BIG, "inotify's watches are used up");
    if (number < 0) return os_error("{}", path);
    folders_[number] = folder;
    if (!recursive_) return done;
    for (const std::string& name : list_folder(path)) {
      if (name.starts_with(upload_prefix)) continue;
      if (is_new) TRY(tell_change("create", beneath(folder, name)));
      struct stat info{};
      if (lstat(join_path(path, name).c_str(), &info) == 0 && S_ISDIR(info.st_mode))
        TRY(add(beneath(folder, name), is_new));
    }
    return done;
  }

  void drop(const std::string& folder) {
    std::erase_if(folders_, [&](const auto& each) {
      if (!is_within(each.second, folder)) return false;
      inotify_rm_watch(inotify_.get(), each.first);
      return true;
    });
  }

  Status take(const inotify_event& event, const std::string& name) {
    if ((event.mask & IN_Q_OVERFLOW) != 0)
      return refusal(E2BIG, "changes came faster than they were read, and some are lost");
    const auto found = folders_.find(event.wd);
    if (found == folders_.end()) return done;
    if (found->second.empty() && (event.mask & (IN_IGNORED | IN_MOVE_SELF)) != 0)
      return refusal(ENOENT, "the folder has gone");
    if (!name.empty()) return take_change(event, beneath(found->second, name));
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(found);
    return done;
  }

  // An upload shows as its file being made and written, and not as the steps that it takes.
  Status take_change(const inotify_event& event, const std::string& path) {
    const auto is = [&](std::uint32_t kinds) { return (event.mask & kinds) != 0; };
    if (name_of(path).starts_with(upload_prefix)) {
      if (is(IN_MOVED_FROM)) upload_ = event.cookie;
      return done;
    }
    if (is(IN_MODIFY)) return tell_change("write", path);
    if (is(IN_ATTRIB)) return tell_change("chmod", path);
    if (is(IN_DELETE)) return tell_change("remove", path);
    if (is(IN_MOVED_FROM)) {
      if (is(IN_ISDIR)) drop(path);
      return tell_change("rename", path);
    }
    TRY(tell_change("create", path));
    if (is(IN_ISDIR)) return recursive_ ? add(path, true) : done;
    return is(IN_MOVED_TO) && upload_ == event.cookie ? tell_change("write", path) : done;
  }

  Fd inotify_;
  std::string top_;
  bool recursive_;
  std::map<int, std::string> folders_;
  std::optional<std::uint32_t> upload_;  // the cookie of the latest one's rename
};

}  // namespace

Status watch(const Work& work) {
  TRY(check_folder(work.path));
  Fd inotify(inotify_init1(IN_CLOEXEC));
  if (!inotify) return os_error("inotify gives no more instances");
  return FolderWatch(std::move(inotify), whole_path(work.path), !work.second.empty()).run();
}

}  // namespace paddock::jail::built_in

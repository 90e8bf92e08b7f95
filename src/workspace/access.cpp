#include "workspace/access.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace paddock::workspace {

Result<Access> Access::open(int parent, const std::string& name, mode_t type, mode_t rights) {
  const uid_t self = geteuid();
  const int flags =
      O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (type == S_IFDIR ? O_DIRECTORY : 0);
  struct stat info{};
  const auto is_shut = [&] {
    return self != 0 && info.st_uid == self && (info.st_mode & rights) != rights;
  };
  Fd fd(openat(parent, name.c_str(), flags | O_NOFOLLOW));
  if (!fd && errno != EACCES) return os_error("cannot open it");
  const bool is_open = static_cast<bool>(fd);
  if (!is_open) fd.reset(openat(parent, name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!fd || fstat(fd.get(), &info) != 0) return os_error("cannot open it");
  if ((info.st_mode & S_IFMT) != type) return error_from_code(ENOENT, "cannot open it");
  if (is_open && !is_shut()) return Access(std::move(fd), std::nullopt);

  const mode_t mode = info.st_mode & 07777;
  if (!is_shut() || chmod(path_of(fd).c_str(), mode | rights) != 0)
    return error_from_code(EACCES, "cannot open it");
  auto opened = open_file(path_of(fd), flags);
  if (opened) return Access(std::move(*opened), mode);
  chmod(path_of(fd).c_str(), mode);
  return opened.error();
}

Result<Access> Access::to_file(int parent, const std::string& name) {
  return open(parent, name, S_IFREG, S_IRUSR);
}

Result<Access> Access::to_folder(int parent, const std::string& name, bool to_write) {
  return open(parent, name, S_IFDIR, to_write ? S_IRWXU : S_IRUSR | S_IXUSR);
}

Access::~Access() {
  if (fd_ && mode_) fchmod(fd_.get(), *mode_);
}

}  // namespace paddock::workspace

#include "jail/opens.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstring>

#include "jail/seccomp.h"

namespace paddock::jail {
namespace {

// What a later release of the kernel adds to the struct must be left at zero.
Result<open_how> read_how(const WaitingCall& call) {
  constexpr size_t known_size = 3 * sizeof(std::uint64_t);
  constexpr size_t largest_size = 4096;
  const std::uint64_t size = call.argument(3);
  if (size < known_size) return call_error(EINVAL);
  if (size > largest_size) return call_error(E2BIG);
  const auto bytes = call.caller().read_memory(call.argument(2), size);
  if (!bytes) return call_error(bytes.error().code == EFAULT ? EFAULT : ENOSYS);
  if (bytes->find_first_not_of('\0', known_size) != std::string::npos) return call_error(E2BIG);
  open_how how{};
  std::memcpy(&how, bytes->data(), known_size);
  return how;
}

// Opening a pipe waits for its other end, and what a terminal's name means depends on who asks.
bool is_the_same_for_all(const Fd& file) {
  constexpr unsigned memory_devices = 1;  // null, zero, random and the like
  struct stat info{};
  return fstat(file.get(), &info) == 0 &&
         (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) ||
          (S_ISCHR(info.st_mode) && major(info.st_rdev) == memory_devices));
}

// The kernel hands over no O_PATH descriptor, so one for reading takes its place.
Result<Fd> open_in_place_of_path(const Fd& folder, const std::string& path, const open_how& how) {
  ASSIGN(const Fd found, open_as_init(folder, path, how));
  if (!is_the_same_for_all(found)) return call_error(ENOSYS);
  auto file = open_file(path_of(found), O_RDONLY | O_NONBLOCK);
  if (!file) return call_error(ENOSYS);
  return file;
}

bool leads_to_a_special_file(const Fd& folder, const std::string& path, const open_how& how) {
  if ((how.flags & O_CREAT) != 0 && (how.flags & O_EXCL) != 0) return false;
  const open_how look{.flags = O_PATH | (how.flags & (O_NOFOLLOW | O_DIRECTORY)),
                      .resolve = how.resolve};
  const auto found = open_as_init(folder, path, look);
  struct stat info{};
  return found && !is_the_same_for_all(*found) && fstat(found->get(), &info) == 0 &&
         !S_ISLNK(info.st_mode);
}

Result<Fd> open_for_use(const Fd& folder, const std::string& path, open_how how, mode_t mask) {
  // Whoever waits at a pipe would notice even a brief visit. The guard is the check further down.
  if (leads_to_a_special_file(folder, path, how)) return call_error(ENOSYS);
  const bool blocks = (how.flags & O_NONBLOCK) == 0;
  how.flags |= O_NONBLOCK | O_NOCTTY;  // neither a pipe nor a lease may hold init up
  const mode_t inits_mask = umask(mask);
  Result<Fd> file = open_as_init(folder, path, how);
  umask(inits_mask);
  if (!file) return file;
  if (!is_the_same_for_all(*file)) return call_error(ENOSYS);
  if (blocks && fcntl(file->get(), F_SETFL, fcntl(file->get(), F_GETFL) & ~O_NONBLOCK) != 0)
    return call_error(errno);
  return file;
}

}  // namespace

Result<Fd> open_as_init(const Fd& folder, const std::string& path, open_how how) {
  const bool wants_magic = (how.resolve & (RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS)) == 0;
  how.flags |= O_CLOEXEC;
  how.resolve |= RESOLVE_NO_MAGICLINKS;
  Fd file(static_cast<int>(
      syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how, 0L, made_by_init)));
  if (!file) {
    // ELOOP is also the answer to O_NOFOLLOW at a link, and to a real loop.
    const int code = errno;
    const bool may_be_magic = code == ELOOP && wants_magic && (how.flags & O_NOFOLLOW) == 0;
    const bool names_proc = path.starts_with("/proc/") && how.resolve == RESOLVE_NO_MAGICLINKS;
    return call_error(may_be_magic || names_proc ? ENOSYS : code);
  }
  struct statfs filesystem{};
  if (fstatfs(file.get(), &filesystem) != 0 || filesystem.f_type == PROC_SUPER_MAGIC)
    return call_error(ENOSYS);
  return file;
}

Result<int> open_for_caller(const WaitingCall& call) {
  const Caller caller = call.caller();
  ASSIGN(const open_how how, read_how(call));
  if ((how.mode & (S_ISUID | S_ISGID)) != 0) return call_error(EPERM);
  // As the filter does for the older calls.
  if ((how.flags & (O_ACCMODE | O_TRUNC)) == (O_RDONLY | O_TRUNC)) return call_error(EPERM);
  const auto at = caller.read_path(call.argument(0), call.argument(1));
  if (!at) return call_error(caller.read_memory(call.argument(1), 1) ? ENAMETOOLONG : EFAULT);
  const bool from_root = at->path.starts_with('/') && (how.resolve & RESOLVE_IN_ROOT) == 0;
  ASSIGN(const Fd folder, from_root ? open_file("/", O_PATH) : caller.descriptor(at->folder));
  const auto mask = (how.mode & ACCESSPERMS) != 0 ? caller.creation_mask() : 0;
  if (!mask || !caller.has_the_rights_of_init(0) || !call.still_waits()) return call_error(ENOSYS);

  ASSIGN(Fd file, (how.flags & O_PATH) != 0 ? open_in_place_of_path(folder, at->path, how)
                                            : open_for_use(folder, at->path, how, *mask));
  return call.hand_over(std::move(file), (how.flags & O_CLOEXEC) != 0);
}

}  // namespace paddock::jail

#include "jail/setgid_folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/text.h"
#include "jail/opens.h"
#include "jail/seccomp.h"

namespace paddock::jail {
namespace {

Result<Fd> target_of_chmod(const WaitingCall& call) {
  const Caller caller = call.caller();
  if (call.number() == SYS_fchmod) {
    const auto number = static_cast<int>(call.argument(0));
    return number < 0 ? call_error(EBADF) : caller.descriptor(number);
  }
  const auto at = call.number() == SYS_fchmodat
                      ? caller.read_path(call.argument(0), call.argument(1))
                      : caller.read_path(AT_FDCWD, call.argument(0));
  if (!at) return call_error(EPERM);
  // The C library takes this way when it must not follow a link.
  constexpr std::string_view own_descriptors = "/proc/self/fd/";
  if (at->path.starts_with(own_descriptors)) {
    const auto number = parse_number(at->path.substr(own_descriptors.size()));
    if (number && *number <= INT_MAX) return caller.descriptor(static_cast<int>(*number));
  }
  ASSIGN(const Fd folder,
         at->path.starts_with('/') ? open_file("/", O_PATH) : caller.descriptor(at->folder));
  return open_as_init(folder, at->path, {.flags = O_PATH});
}

}  // namespace

Result<int> chmod_folder_for_caller(const WaitingCall& call) {
  const Result<Fd> target = target_of_chmod(call);
  if (!call.caller().has_the_rights_of_init(0) || !call.still_waits()) return call_error(EPERM);
  if (!target) return call_error(target.error().code == ENOSYS ? EPERM : target.error().code);
  // What is checked and what is changed are one open file, whatever becomes of its name.
  struct stat info{};
  if (fstat(target->get(), &info) != 0 || !S_ISDIR(info.st_mode)) return call_error(EPERM);
  const std::uint64_t mode = call.argument(call.number() == SYS_fchmodat ? 2 : 1) & ALLPERMS;
  const std::string path = path_of(*target);
  if (syscall(SYS_fchmodat, AT_FDCWD, path.c_str(), mode, 0L, 0L, made_by_init) != 0)
    return call_error(errno);
  return 0;
}

}  // namespace paddock::jail

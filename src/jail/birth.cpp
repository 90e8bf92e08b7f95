#include "jail/birth.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"

namespace paddock::jail {

Result<Birth> Birth::prepare(const JailGroup& group) {
  Birth birth;
  for (const std::string& folder : group.folders) {
    if (exists(folder + "/cgroup.controllers")) {
      ASSIGN(birth.folder_, open_file(folder, O_RDONLY | O_DIRECTORY));
    } else {
      ASSIGN(birth.tasks_.emplace_back(), open_file(folder + "/tasks", O_WRONLY));
    }
  }
  return birth;
}

Result<pid_t> Birth::fork() {
  constexpr std::uint64_t namespaces =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
  clone_args arguments{.flags = namespaces | CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<std::uint64_t>(folder_.get())};
  const long child = folder_ ? syscall(SYS_clone3, &arguments, sizeof arguments)
                             : syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
  if (child < 0) return os_error("cannot create the jail's namespaces");
  return static_cast<pid_t>(child);
}

Status Birth::join_groups() {
  folder_.reset();
  for (const Fd& tasks : std::exchange(tasks_, {})) {
    if (const Status joined = write_all(tasks.get(), "0"); !joined)
      return joined.error().within("cannot join the jail's cgroup");
  }
  return done;
}

}  // namespace paddock::jail

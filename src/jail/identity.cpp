#include "jail/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/files.h"

namespace paddock::jail {
namespace {

Status write_map(pid_t process, std::string_view file, std::uint32_t inside,
                 std::uint32_t outside) {
  return write_existing(fmt::format("/proc/{}/{}", process, file),
                        fmt::format("{} {} 1", inside, outside));
}

}  // namespace

Result<Privilege> detect_privilege() {
  ASSIGN(const std::string map, read_file("/proc/self/uid_map", 65536));
  if (geteuid() == 0 && split(map, " \n") == Strings{"0", "0", "4294967295"})
    return Privilege::Root;
  // The kernel's files belong to the host's root, whatever number that has in this namespace.
  struct stat kernel_file{};
  if (stat("/proc/sys/kernel", &kernel_file) != 0) return os_error("cannot examine /proc");
  ASSIGN(const std::string unmapped, read_file("/proc/sys/kernel/overflowuid", 64));
  if (kernel_file.st_uid == geteuid() && parse_number(trim(unmapped)) != geteuid()) {
    return fail(
        "this user namespace has no other uid to give a jail than the host's root; run Paddock "
        "outside it, or as an ordinary user");
  }
  return Privilege::Rootless;
}

Status write_id_maps(pid_t child, const Spec& spec, Privilege privilege) {
  if (spec.uid == 0 || spec.gid == 0) return fail("a jail's uid and gid must not be 0");
  if (privilege == Privilege::Root) {
    TRY(write_map(child, "uid_map", spec.uid, host_id_for(child)));
    return write_map(child, "gid_map", spec.gid, host_id_for(child));
  }
  TRY(write_map(child, "uid_map", spec.uid, geteuid()));
  TRY(write_existing(fmt::format("/proc/{}/setgroups", child), "deny"));
  return write_map(child, "gid_map", spec.gid, getegid());
}

Result<Fd> make_id_mapping(uid_t uid, gid_t gid, std::uint32_t host_id) {
  // A namespace needs a process to be made, but only a descriptor to last.
  ASSIGN(FdPair lifeline, make_pipe());
  const auto holder = static_cast<pid_t>(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
  if (holder < 0) return os_error("cannot create a user namespace");
  if (holder == 0) {
    lifeline.write.reset();
    ignore(read_all(lifeline.read.get(), 1));
    _exit(0);
  }
  const auto map = [&]() -> Result<Fd> {
    TRY(write_map(holder, "uid_map", uid, host_id));
    TRY(write_map(holder, "gid_map", gid, host_id));
    return open_file(fmt::format("/proc/{}/ns/user", holder), O_RDONLY);
  };
  Result<Fd> mapping = map();
  kill(holder, SIGKILL);
  waitpid(holder, nullptr, 0);
  return mapping;
}

Status take_identity(const Spec& spec, Privilege privilege) {
  if (privilege == Privilege::Root && setgroups(0, nullptr) != 0) {
    return os_error("cannot clear the supplementary groups");
  }
  if (setresgid(spec.gid, spec.gid, spec.gid) != 0 ||
      setresuid(spec.uid, spec.uid, spec.uid) != 0) {
    return os_error("cannot take the jail's uid and gid");
  }
  // The agent will share this uid, and must not read or trace init.
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return os_error("cannot protect init's memory");
  return done;
}

Status forbid_user_namespaces() {
  return write_existing("/proc/sys/user/max_user_namespaces", "0");
}

Status drop_capabilities() {
  if (cap_reset_ambient() != 0) return os_error("cannot clear the ambient capabilities");
  // The running kernel may know more capabilities than the headers do.
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if (cap_drop_bound(capability) != 0) return os_error("cannot drop capability {}", capability);
  }
  cap_t none = cap_init();
  Status dropped = cap_set_proc(none) == 0 ? Status(done) : os_error("cannot drop capabilities");
  cap_free(none);
  if (!dropped) return dropped;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return os_error("cannot set no_new_privs");
  return done;
}

}  // namespace paddock::jail

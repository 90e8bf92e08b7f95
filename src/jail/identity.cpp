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

#include <pwd.h>
#include <algorithm>
#include <csignal>
#include <vector>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"

namespace paddock::jail {
namespace {

// The other ids of all superusers that root starts, just below those of host_id_for().
constexpr std::uint32_t range_start = 0x6FFF0001U;
constexpr std::uint32_t range_size = 65535;

Status write_map(pid_t process, std::string_view file, std::uint32_t inside, std::uint32_t outside,
                 const std::string& more = "") {
  return write_existing(fmt::format("/proc/{}/{}", process, file),
                        fmt::format("{} {} 1\n{}", inside, outside, more));
}

// The first id of the user's range in /etc/subuid or /etc/subgid.
std::optional<std::int64_t> granted_range(const char* file) {
  const passwd* user = getpwuid(geteuid());
  const Strings names{user != nullptr ? user->pw_name : "", std::to_string(geteuid())};
  const auto text = read_file(file, 16 * mib);
  for (const std::string& line : split(text ? *text : "", "\n")) {
    const Strings fields = split(line, ":");
    if (fields.size() == 3 && contains(names, fields[0]) &&
        parse_number(trim(fields[2])) >= range_size)
      return parse_number(fields[1]);
  }
  return std::nullopt;
}

Status map_granted_range(pid_t child, const char* program, const char* file, std::uint32_t own) {
  const auto start = granted_range(file);
  const auto mapped = start ? output_of(split(fmt::format("{} {} 0 {} 1 1 {} {}", program, child,
                                                          own, *start, range_size),
                                              " "),
                                        {})
                            : fail("{} grants this user no {} ids", file, range_size);
  if (mapped) return done;
  return fail(
      "a build as root needs a range of ids, and {}. With one id only unprivileged set-up can "
      "work: drop `root = true`, or get a range (the package uidmap, and `usermod --add-subuids "
      "--add-subgids`), or let a system daemon build it",
      mapped.error().message);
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
  if ((spec.uid == 0) != spec.superuser || (spec.gid == 0) != spec.superuser)
    return fail("a jail's uid and gid must be 0 for a superuser, and for no other");
  if (privilege == Privilege::Root) {
    const std::string more = spec.superuser ? fmt::format("1 {} {}", range_start, range_size) : "";
    TRY(write_map(child, "uid_map", spec.uid, host_id_for(child), more));
    return write_map(child, "gid_map", spec.gid, host_id_for(child), more);
  }
  if (spec.superuser) {
    TRY(map_granted_range(child, "newuidmap", "/etc/subuid", geteuid()));
    return map_granted_range(child, "newgidmap", "/etc/subgid", getegid());
  }
  TRY(write_map(child, "uid_map", spec.uid, geteuid()));
  TRY(write_existing(fmt::format("/proc/{}/setgroups", child), "deny"));
  return write_map(child, "gid_map", spec.gid, getegid());
}

Result<Fd> make_id_mapping(uid_t uid, gid_t gid, std::uint32_t host_id, bool with_range) {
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
    const std::string more = with_range ? fmt::format("{0} {0} {1}", range_start, range_size) : "";
    TRY(write_map(holder, "uid_map", uid, host_id, more));
    TRY(write_map(holder, "gid_map", gid, host_id, more));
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

Status drop_capabilities(bool superuser) {
  std::vector<cap_value_t> kept;
  if (superuser)
    kept = {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_SETGID, CAP_SETUID};
  if (cap_reset_ambient() != 0) return os_error("cannot clear the ambient capabilities");
  // The running kernel may know more capabilities than the headers do.
  for (cap_value_t capability = 0; capability < cap_max_bits(); ++capability) {
    if (std::ranges::count(kept, capability) == 0 && cap_drop_bound(capability) != 0)
      return os_error("cannot drop capability {}", capability);
  }
  cap_t left = cap_init();
  for (const cap_value_t& capability : kept) {
    for (const cap_flag_t set : {CAP_PERMITTED, CAP_EFFECTIVE})
      cap_set_flag(left, set, 1, &capability, CAP_SET);
  }
  Status dropped = cap_set_proc(left) == 0 ? Status(done) : os_error("cannot drop capabilities");
  cap_free(left);
  if (!dropped) return dropped;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return os_error("cannot set no_new_privs");
  return done;
}

}  // namespace paddock::jail

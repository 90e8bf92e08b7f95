#include "jail/launch.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>

#include "base/files.h"
#include "base/process.h"
#include "jail/birth.h"
#include "jail/bound_sockets.h"
#include "jail/channel.h"
#include "jail/landlock.h"

namespace paddock::jail {
namespace {

std::string likely_cause(const Error& error) {
  const auto is_set = [](const char* file, std::string_view value) {
    const auto text = read_file(file, 64);
    return text && trim(*text) == value;
  };
  if (error.code != EPERM && error.code != EACCES && error.code != ENOSPC) return "";
  if (is_set("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "; AppArmor restricts user namespaces here, so Paddock needs its profile (see "
           "`paddock doctor`)";
  }
  if (is_set("/proc/sys/kernel/unprivileged_userns_clone", "0")) {
    return "; set the sysctl kernel.unprivileged_userns_clone to 1";
  }
  if (exists("/.dockerenv") || exists("/run/.containerenv")) {
    return "; a container's default rules forbid the namespaces and mounts that a jail needs";
  }
  return "";
}

// The launcher's socket, its log and whatever else it holds must not live on in a jail.
Status close_other_descriptors(const Launch& launch) {
  std::set<unsigned> kept{static_cast<unsigned>(launch.resources.listener.get()),
                          static_cast<unsigned>(launch.resources.connection.get())};
  for (const Fd& source : launch.sources) {
    if (source) kept.insert(source.get());
  }
  kept.insert(~0U);
  unsigned first = 3;
  for (const unsigned fd : kept) {
    if (fd > first && close_range(first, fd - 1, 0) != 0)
      return os_error("cannot close descriptors");
    first = fd + 1;
  }
  if (dup2(STDIN_FILENO, STDOUT_FILENO) < 0 || dup2(STDIN_FILENO, STDERR_FILENO) < 0) {
    return os_error("cannot close the log");
  }
  return done;
}

Status limit_file_size(std::int64_t bytes) {
  const rlimit limit{static_cast<rlim_t>(bytes), static_cast<rlim_t>(bytes)};
  if (bytes > 0 && setrlimit(RLIMIT_FSIZE, &limit) != 0)
    return os_error("cannot limit the size of files");
  return done;
}

// In the child, which holds every capability in its new namespaces until the last steps.
Status confine(const Host& host, Launch& launch, Birth& birth) {
  const Spec& spec = launch.spec;
  InitResources& resources = launch.resources;
  TRY(birth.join_groups());
  TRY(close_other_descriptors(launch));
  // Only now is the process in its final cgroup, which becomes the root of this namespace.
  if (unshare(CLONE_NEWCGROUP) != 0) return os_error("cannot create a cgroup namespace");
  if (setsid() < 0) return os_error("cannot start a session");
  ASSIGN(resources.user_namespace, open_file("/proc/self/ns/user", O_RDONLY));
  ASSIGN(resources.mount_namespace, open_file("/proc/self/ns/mnt", O_RDONLY));
  TRY(take_identity(spec, host.privilege));
  TRY(forbid_user_namespaces());
  if (sethostname(spec.hostname.data(), spec.hostname.size()) != 0) {
    return os_error("cannot set the host name");
  }
  ASSIGN(resources.sockets, set_up_network(spec));
  ASSIGN(resources.socket_lister, open_socket_lister());
  if (host.privilege == Privilege::Rootless) {
    ASSIGN(launch.sources, clone_sources(spec, std::nullopt));
  }
  TRY(enter_new_root(spec, launch.sources));
  launch.sources.clear();

  resources.self.reset(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!resources.self) return os_error("cannot open a pidfd");
  ASSIGN(resources.signals, catch_signals({SIGCHLD, SIGTERM}));
  TRY(limit_file_size(spec.resources.file_bytes));
  // Init is confined like the agent, which inherits all of this from it.
  TRY(drop_capabilities(spec.superuser));
  ASSIGN(resources.landlock_abi, apply_landlock(spec));
  ASSIGN(Fd listener, host.filter.install(spec));
  resources.relay = CallRelay(std::move(listener));
  return done;
}

[[noreturn]] void become_init(const Host& host, Launch& launch, Birth& birth, FdPair gate) {
  gate.write.reset();
  char go = 0;
  const auto released = read_some(gate.read.get(), &go, 1);
  if (!released || *released == 0) _exit(1);
  gate.read.reset();
  prctl(PR_SET_NAME, "paddock-init");
  if (const Status confined = confine(host, launch, birth); !confined) {
    report_failure(launch.resources.connection, confined.error());
    _exit(1);
  }
  run_init(launch.spec, host.filter, std::move(launch.resources));
}

// In the launcher, while the child waits at the gate.
Status prepare_child(const Host& host, const Launch& launch, pid_t child) {
  TRY(write_id_maps(child, launch.spec, host.privilege));
  if (host.privilege == Privilege::Root) {
    TRY(map_owners(launch.spec, launch.sources, host_id_for(child), host.client));
  }
  return done;
}

}  // namespace

void report_failure(const Fd& connection, const Error& error) {
  ignore(send_message(connection.get(),
                      {{"type", "failed"}, {"message", error.message + likely_cause(error)}}));
}

Result<pid_t> start_jail(const Host& host, Launch& launch) {
  ASSIGN(launch.resources.group, host.cgroups.create(launch.spec.resources));
  host.cgroups.show(launch.resources.group, launch.spec.mounts);
  if (host.privilege == Privilege::Root) {
    ASSIGN(launch.sources, clone_sources(launch.spec, host.client));
  }
  ASSIGN(FdPair gate, make_pipe());
  ASSIGN(Birth birth, Birth::prepare(launch.resources.group));
  ASSIGN(const pid_t child, birth.fork());
  if (child == 0) become_init(host, launch, birth, std::move(gate));

  Status prepared = prepare_child(host, launch, child);
  if (prepared) prepared = write_all(gate.write.get(), "!");
  if (prepared) return child;
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return prepared.error();
}

}  // namespace paddock::jail

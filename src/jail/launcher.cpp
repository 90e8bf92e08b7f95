#include "jail/launcher.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/files.h"
#include "base/process.h"
#include "jail/channel.h"
#include "jail/identity.h"
#include "jail/init.h"
#include "jail/landlock.h"
#include "jail/mounts.h"
#include "jail/seccomp.h"

namespace paddock::jail {
namespace {

// What is the same for every jail.
struct Host {
  Privilege privilege;
  SyscallFilter filter;
};

struct Launch {
  Spec spec;
  InitResources resources;
  std::vector<Fd> sources;
};

Result<Host> examine_host() {
  ASSIGN(const Privilege privilege, detect_privilege());
  ASSIGN(SyscallFilter filter, SyscallFilter::compile());
  return Host{privilege, std::move(filter)};
}

std::string likely_cause(const Error& error) {
  const auto is_set = [](const char* file, std::string_view value) {
    const auto text = read_file(file, 64);
    return text && trim(*text) == value;
  };
  if (error.code != EPERM && error.code != EACCES && error.code != ENOSPC) return "";
  if (is_set("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1")) {
    return "; AppArmor restricts user namespaces here, so Paddock needs its profile (see "
           "docs/install.md)";
  }
  if (is_set("/proc/sys/kernel/unprivileged_userns_clone", "0")) {
    return "; set the sysctl kernel.unprivileged_userns_clone to 1";
  }
  if (exists("/.dockerenv") || exists("/run/.containerenv")) {
    return "; a container's default rules forbid the namespaces and mounts that a jail needs";
  }
  return "";
}

void report_failure(const Fd& connection, const Error& error) {
  ignore(send_message(connection.get(),
                      {{"type", "failed"}, {"message", error.message + likely_cause(error)}}));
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

// In the child, which holds every capability in its new namespaces until the last steps.
Status confine(const Host& host, Launch& launch) {
  const Spec& spec = launch.spec;
  InitResources& resources = launch.resources;
  TRY(close_other_descriptors(launch));
  // Only now is the process in its final cgroup, which becomes the root of this namespace.
  if (unshare(CLONE_NEWCGROUP) != 0) return os_error("cannot create a cgroup namespace");
  if (setsid() < 0) return os_error("cannot start a session");
  TRY(take_identity(spec, host.privilege));
  TRY(forbid_user_namespaces());
  if (sethostname(spec.hostname.data(), spec.hostname.size()) != 0) {
    return os_error("cannot set the host name");
  }
  ASSIGN(resources.sockets, set_up_network(spec.capture_all_ports));
  if (host.privilege == Privilege::Rootless) {
    ASSIGN(launch.sources, clone_sources(spec));
  }
  TRY(enter_new_root(spec, launch.sources));
  launch.sources.clear();

  resources.self.reset(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)));
  if (!resources.self) return os_error("cannot open a pidfd");
  ASSIGN(resources.signals, catch_signals({SIGCHLD, SIGTERM}));
  // Init is confined like the agent, which inherits all of this from it.
  TRY(drop_capabilities());
  ASSIGN(resources.landlock_abi, apply_landlock(spec));
  return host.filter.install();
}

[[noreturn]] void become_init(const Host& host, Launch& launch, FdPair gate) {
  gate.write.reset();
  char go = 0;
  const auto released = read_some(gate.read.get(), &go, 1);
  if (!released || *released == 0) _exit(1);
  gate.read.reset();
  prctl(PR_SET_NAME, "paddock-init");
  if (const Status confined = confine(host, launch); !confined) {
    report_failure(launch.resources.connection, confined.error());
    _exit(1);
  }
  run_init(launch.spec, std::move(launch.resources));
}

// In the launcher, while the child waits at the gate.
Status prepare_child(const Host& host, const Launch& launch, pid_t child) {
  TRY(write_id_maps(child, launch.spec, host.privilege));
  if (host.privilege == Privilege::Root) {
    TRY(map_owners(launch.spec, launch.sources, host_id_for(child)));
  }
  return done;
}

Status start_jail(const Host& host, Launch& launch) {
  if (host.privilege == Privilege::Root) {
    ASSIGN(launch.sources, clone_sources(launch.spec));
  }
  ASSIGN(FdPair gate, make_pipe());
  constexpr int namespaces =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
  const auto child = static_cast<pid_t>(syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0));
  if (child < 0) return os_error("cannot create the jail's namespaces");
  if (child == 0) become_init(host, launch, std::move(gate));

  Status prepared = prepare_child(host, launch, child);
  if (prepared) prepared = write_all(gate.write.get(), "!");
  if (!prepared) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  return prepared;
}

void serve_request(const Result<Host>& host, Message request) {
  if (request.type() != "launch" || request.descriptors.size() != 2) return;
  Launch launch{decode_spec(member(request.body, "spec")),
                {std::move(request.descriptors[0]), std::move(request.descriptors[1])}};
  const Status started = host ? start_jail(*host, launch) : host.error();
  if (!started) report_failure(launch.resources.connection, started.error());
}

// Whether any child is left.
bool reap() {
  pid_t pid = 0;
  while ((pid = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return pid == 0;
}

}  // namespace

int run_launcher(int socket) {
  prctl(PR_SET_NAME, "paddock-launch");
  umask(022);
  ignore(signal(SIGPIPE, SIG_IGN));
  const Result<Host> host = examine_host();
  const auto children = catch_signals({SIGCHLD});
  if (!children) return 1;
  Fd requests(socket);
  Inbox inbox;
  while (reap() || requests) {
    std::array<pollfd, 2> watched{{{requests.get(), POLLIN, 0}, {children->get(), POLLIN, 0}}};
    if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) return 1;
    signalfd_siginfo info{};
    if (watched[1].revents != 0) ignore(read(children->get(), &info, sizeof info));
    if (watched[0].revents != 0 && !inbox.receive(requests.get())) requests.reset();
    while (auto request = inbox.next()) serve_request(host, std::move(*request));
  }
  return 0;
}

}  // namespace paddock::jail

#include "jail/launcher.h"

#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "base/systemd.h"
#include "base/unix_socket.h"
#include "jail/channel.h"
#include "jail/launch.h"
#include "jail/overlay.h"

namespace paddock::jail {
namespace {

// Only a lone thread can enter a user namespace, and under ThreadSanitizer fork() starts a second.
long fork_one_thread() {
  return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

Result<Host> examine_host(std::optional<Account> client) {
  ASSIGN(const Privilege privilege, detect_privilege());
  if (client && privilege != Privilege::Root) return fail("a service's launcher must run as root");
  ASSIGN(SyscallFilter filter, SyscallFilter::compile());
  return Host{privilege, std::move(filter), Cgroups::discover(), client};
}

// The cgroups of running jails. Each init is a fork of the launcher, and is left with its own copy
// of every page that the launcher writes later. Small allocations that stay would scatter those
// writes over more pages with every jail, so the names lie in one block.
class LiveGroups {
 public:
  void add(pid_t init, const JailGroup& group) {
    if (group.folders.empty()) return;
    for (const std::string& folder : group.folders) parents_.insert(parent_of(folder));
    Entry& entry = entries_.emplace_back(Entry{init});
    name_of(group.folders.front()).copy(entry.name.data(), entry.name.size() - 1);
  }

  void remove(pid_t init) {
    const auto found = std::ranges::find(entries_, init, &Entry::init);
    if (found == entries_.end()) return;
    for (const std::string& parent : parents_) rmdir(join_path(parent, found->name.data()).c_str());
    *found = entries_.back();
    entries_.pop_back();
  }

 private:
  struct Entry {
    pid_t init = 0;
    std::array<char, 60> name{};  // the longest has 44 characters
  };

  std::set<std::string> parents_;
  std::vector<Entry> entries_;
};

class Launcher {
 public:
  Launcher(Result<Host> host, Fd listener)
      : host_(std::move(host)), listener_(std::move(listener)) {}

  void take_daemon(Fd connection) {
    daemon_ = std::move(connection);
    inbox_ = {};
    ignore(send_message(daemon_.get(), {{"type", "ready"}, {"version", protocol_version}}));
  }

  Status run() {
    ASSIGN(const Fd children, catch_signals({SIGCHLD}));
    while (reap() || daemon_ || listener_) {
      std::array<pollfd, 3> watched{
          {{daemon_.get(), POLLIN, 0}, {children.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
      if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR)
        return os_error("cannot wait");
      signalfd_siginfo info{};
      if (watched[1].revents != 0) ignore(read(children.get(), &info, sizeof info));
      if (watched[0].revents != 0 && !inbox_.receive(daemon_.get())) daemon_.reset();
      while (auto request = inbox_.next()) serve(*request);
      if (watched[2].revents != 0) accept_daemon();
    }
    return done;
  }

 private:
  void accept_daemon() {
    Fd connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    ucred peer{};
    socklen_t size = sizeof peer;
    const std::optional<Account>& client = host_->client;
    if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && client &&
        peer.uid == client->uid) {
      take_daemon(std::move(connection));
    }
  }

  // The first descriptor of a request is where its outcome goes.
  void serve(Message& request) {
    std::vector<Fd>& fds = request.descriptors;
    if (request.type() == "launch" && fds.size() == 2) {
      Launch launch{decode_spec(member(request.body, "spec")),
                    {std::move(fds[1]), std::move(fds[0])}};
      const Result<pid_t> init = host_ ? start_jail(*host_, launch) : host_.error();
      if (init) {
        groups_.add(*init, launch.resources.group);
      } else {
        launch.resources.group.remove();
        report_failure(launch.resources.connection, init.error());
      }
    } else if (request.type() == "cover" && fds.size() == 3 && host_ && !host_->client &&
               fork_one_thread() == 0) {
      // A service's launcher never enters a jail on its unprivileged client's word.
      const Status covered =
          cover_again(decode_spec(member(request.body, "spec")), fds[1], fds[2], host_->privilege);
      if (covered) ignore(send_message(fds[0].get(), {{"type", "ready"}}));
      if (!covered) report_failure(fds[0], covered.error());
      _exit(0);
    } else if ((request.type() == "attach" || request.type() == "detach") && fds.size() == 2 &&
               host_ && fork_one_thread() == 0) {
      serve_overlay(request);
    }
  }

  [[noreturn]] void serve_overlay(const Message& request) {
    const std::vector<Fd>& fds = request.descriptors;
    const Overlay overlay = decode_overlay(member(request.body, "spec"));
    Result<Fd> mount = fail("only a launcher that is root can mount an overlay");
    if (host_->privilege == Privilege::Root) {
      mount = request.type() == "attach" ? attach_overlay(overlay, fds[1], host_->client)
                                         : detach_overlay(overlay.target, fds[1], host_->client);
    }
    if (mount) ignore(send_message(fds[0].get(), {{"type", "ready"}}));
    if (!mount) report_failure(fds[0], mount.error());
    _exit(0);
  }

  // Whether any child is left.
  bool reap() {
    pid_t pid = 0;
    while ((pid = waitpid(-1, nullptr, WNOHANG)) > 0) groups_.remove(pid);
    return pid == 0;
  }

  Result<Host> host_;
  Fd listener_;
  Fd daemon_;
  Inbox inbox_;
  LiveGroups groups_;
};

Status serve_service(const std::string& path, const std::string& user) {
  const passwd* entry = getpwnam(user.c_str());
  if (entry == nullptr || entry->pw_uid == 0) return fail("{} is not an unprivileged user", user);
  const Account client{entry->pw_uid, entry->pw_gid};
  ASSIGN(Host host, examine_host(client));
  ASSIGN(Fd listener, listen_unix(path));
  if (setgroups(0, nullptr) != 0 || chown(path.c_str(), client.uid, client.gid) != 0 ||
      chmod(path.c_str(), 0600) != 0) {
    return os_error("cannot give {} to {}", path, user);
  }
  notify_systemd("READY=1");
  return Launcher(std::move(host), std::move(listener)).run();
}

Status serve(const Strings& arguments) {
  if (arguments.size() == 4 && arguments[0] == "--listen" && arguments[2] == "--user") {
    return serve_service(arguments[1], arguments[3]);
  }
  struct stat info{};
  if (!arguments.empty() || fstat(3, &info) != 0 || !S_ISSOCK(info.st_mode)) {
    return fail("usage: paddock launcher --listen SOCKET --user NAME");
  }
  Launcher launcher(examine_host(std::nullopt), Fd());
  launcher.take_daemon(Fd(3));
  return launcher.run();
}

}  // namespace

int run_launcher(const Strings& arguments) {
  prctl(PR_SET_NAME, "paddock-launch");
  umask(022);
  ignore(signal(SIGPIPE, SIG_IGN));
  const Status outcome = serve(arguments);
  if (!outcome) log_line(outcome.error().within("launcher").message);
  return outcome ? 0 : 125;
}

}  // namespace paddock::jail

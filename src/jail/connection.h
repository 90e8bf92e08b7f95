#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/async.h"
#include "jail/cgroups.h"
#include "jail/channel.h"
#include "jail/killing.h"
#include "jail/spec.h"

// The daemon's side of the launcher and of each init.

namespace paddock::jail {

class Connection {
 public:
  // Reconnects to the init that listens at `socket_path`. With `keep_frozen`, nothing but init runs
  // meanwhile, also if this fails; without, the jail is let go on. `freezer` is as in its group.
  // Fault::Failed means that the jail is gone.
  static Task<Result<std::unique_ptr<Connection>>> adopt(std::string socket_path,
                                                         std::string freezer, bool keep_frozen);
  // Waits for init's greeting on a new connection.
  static Task<Result<std::unique_ptr<Connection>>> greet(Fd socket);

  // From the greeting.
  Fd user_namespace;
  Fd mount_namespace;
  JailGroup group;
  Fd dns;
  std::vector<Fd> listeners;
  std::int64_t version = protocol_version;
  int landlock_abi = 0;
  bool is_new = true;             // not taken over from an earlier daemon
  std::vector<Message> commands;  // `started` and `exited`, for a jail that was running already

  ProcessName init() const { return ProcessName::of(process_.get()); }

  // An error means that init is gone.
  Task<Result<Message>> next(Duration timeout = forever);
  // Never waits: what a frozen or busy init does not take now is kept, and then this returns false.
  // A failure to send shows as an error from next().
  bool send(JsonObject message);
  // Sends what was kept, unless init takes nothing for that long.
  Task<> flush(Duration patience = forever);

  // Has init end the jail if it finds itself with no daemon and that socket deleted.
  void tie_to(const std::string& socket_path);
  // Makes init exit, and waits until it and every process of the jail have.
  Task<> destroy();

 private:
  bool send_kept();

  AsyncFd socket_;
  AsyncFd process_;
  Inbox inbox_;
  std::string outbox_;
  bool was_paused_ = false;  // at the greeting
};

class Launcher {
 public:
  // With a path, the service's launcher that listens there; without, a child of this process.
  explicit Launcher(std::string service_socket) : service_socket_(std::move(service_socket)) {}
  Launcher(const Launcher&) = delete;

  // Starts or connects to the launcher, unless that is done.
  Status start();

  // Ends once the launcher has shown that it serves, however long that takes. One at a time.
  Task<Status> ping();

  // A confined jail with no command yet, whose init listens at `socket_path`.
  Task<Result<std::unique_ptr<Connection>>> launch(const Spec& spec, std::string socket_path);

  // Puts masks and read-only mounts on paths of a running jail.
  Task<Status> cover(const Connection& jail, std::vector<Mount> mounts);

  // Only root's launcher does these, and each may be repeated. See jail/overlay.h.
  Task<Status> attach(Overlay overlay);
  Task<Status> detach(std::string target);

 private:
  Task<Status> request_mount(std::string type, Overlay overlay);
  Status spawn(Strings arguments, const StringMap& environment);
  Status await_greeting();
  bool is_connected() const;
  // Returns the socket on which the outcome comes.
  Result<Fd> request(std::string_view type, const JsonObject& spec, std::vector<int> descriptors);

  std::string service_socket_;
  Fd socket_;
  pid_t pid_ = 0;
};

}  // namespace paddock::jail

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/async.h"
#include "jail/channel.h"
#include "jail/spec.h"

// The daemon's side of the launcher and of each init.

namespace paddock::jail {

class Connection {
 public:
  // Reconnects to the init that listens at `socket_path`.
  static Task<Result<std::unique_ptr<Connection>>> adopt(std::string socket_path);
  // Waits for init's greeting on a new connection.
  static Task<Result<std::unique_ptr<Connection>>> greet(Fd socket);

  // From the greeting.
  Fd dns;
  std::vector<Fd> listeners;
  int landlock_abi = 0;
  std::vector<Message> commands;  // `started` and `exited`, for a jail that was running already

  // An error means that init is gone.
  Task<Result<Message>> next(Duration timeout = forever);
  // A failure to send shows as an error from next().
  void send(JsonObject message);

  // Makes init exit, and waits until it and every process of the jail have.
  Task<> destroy();

 private:
  AsyncFd socket_;
  AsyncFd process_;
  Inbox inbox_;
};

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;

  // Starts the launcher's process, if it is not running.
  Status start();

  // A confined jail with no command yet, whose init listens at `socket_path`.
  Task<Result<std::unique_ptr<Connection>>> launch(const Spec& spec, std::string socket_path);

 private:
  Result<Fd> request(const Spec& spec, const std::string& socket_path);

  Fd socket_;
  pid_t pid_ = 0;
};

}  // namespace paddock::jail

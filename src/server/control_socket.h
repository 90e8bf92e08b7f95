#pragma once

#include <map>
#include "server/connections.h"

namespace paddock::server {

// The control API on a Unix socket, where the kernel says who connects.
class ControlSocket {
 public:
  // `activated` is systemd's socket, which takes the place of `path`. It may be empty.
  ControlSocket(Loop& loop, Connections& connections, const config::DaemonConfig& config,
                std::string path, Fd activated)
      : loop_(loop),
        connections_(connections),
        config_(config),
        path_(activated ? "" : std::move(path)),
        activated_(std::move(activated)) {}

  // Also again, after withdraw().
  Status listen();
  // Lets no further client find it. One that has connected is still served.
  void withdraw() const;
  // Empty if the socket is systemd's.
  const std::string& path() const { return path_; }

 private:
  Task<> accept_all(std::shared_ptr<AsyncFd> listener);
  Task<> serve(Fd socket);

  Loop& loop_;
  Connections& connections_;
  const config::DaemonConfig& config_;
  std::string path_;
  std::string identity_;  // of the file there
  Fd activated_;
  std::shared_ptr<AsyncFd> listener_;
  std::map<std::uint32_t, size_t> open_by_uid_;
};

}  // namespace paddock::server

#pragma once

#include <chrono>

#include "api/call.h"
#include "api/ports/proxy.h"
#include "audit/audit.h"
#include "config/daemon_config.h"
#include "server/control_socket.h"
#include "server/monitoring_port.h"
#include "server/state_watch.h"
#include "server/tcp_listener.h"
#include "snapshots/snapshots.h"
#include "supervisor/lifecycle.h"
#include "transfer/sync.h"
#include "triggers/triggers.h"

namespace paddock::server {

Result<config::DaemonConfig> load_config(const std::string& path, bool may_be_absent);

// Starts the daemon's services in order, and answers to signals and to systemd.
class Server {
 public:
  // `config` is the one that `facilities` refers to. `activated` may be empty.
  Server(const Facilities& facilities, config::DaemonConfig& config, std::string config_path,
         Fd activated);

  // Closes `ready` once clients can connect. Returns when told to stop, or after being idle.
  Task<Status> run(AsyncFd& signals, Fd& ready);

 private:
  using Clock = std::chrono::steady_clock;

  Task<> leave();
  Task<> measure_daily();
  Task<> reload();
  Task<Status> reload_snapshots();
  Task<Result<bool>> leave_if_idle(Duration idle_exit);
  bool is_idle() const {
    return connections_.open().empty() && !lifecycle_.registry.is_busy() && !audit_.is_behind();
  }

  const Facilities& facilities_;
  config::DaemonConfig& config_;
  std::string config_path_;
  transfer::Sync sync_;
  supervisor::Lifecycle lifecycle_;
  snapshots::Snapshots snapshots_;
  api::ports::Proxy ports_;
  api::Backend backend_;
  audit::Audit audit_;
  triggers::Triggers triggers_;
  Health health_;
  Metrics metrics_;
  MonitoringPort monitoring_;
  Connections connections_;
  ControlSocket socket_;
  TcpListener tcp_;
  TcpListener e2b_;
  TcpListener pages_;
  StateWatch watch_;
  Clock::time_point last_busy_ = Clock::now();
  Clock::time_point awaits_first_client_until_;
};

}  // namespace paddock::server

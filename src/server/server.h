#pragma once

#include <chrono>
#include <memory>
#include <set>

#include "api/call.h"
#include "api/own_sockets.h"
#include "audit/audit.h"
#include "config/daemon_config.h"
#include "http/tls_server.h"
#include "server/metrics.h"
#include "snapshots/snapshots.h"
#include "supervisor/lifecycle.h"
#include "transfer/sync.h"
#include "triggers/triggers.h"

namespace paddock::server {

Result<config::DaemonConfig> load_config(const std::string& path, bool may_be_absent);

// Serves the control socket and the metrics, and answers to signals and to systemd.
class Server {
 public:
  // `config` is the one that `facilities` refers to. `activated` may be empty.
  Server(const Facilities& facilities, config::DaemonConfig& config, std::string config_path,
         Fd activated);

  // Closes `ready` once clients can connect. Returns when told to stop, or after being idle.
  Task<Status> run(AsyncFd& signals, Fd& ready);

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    std::shared_ptr<http::Stream> stream;
    api::Router router;
    std::optional<Address> from;  // on TCP
    std::shared_ptr<Cancellation> abandoned = std::make_shared<Cancellation>();

    void cut() const;
  };

  Status listen();
  std::shared_ptr<Connection> admit(Fd socket, api::Peer peer);
  Task<> converse(Connection& connection, Duration max_silence);
  Task<> accept_all(std::shared_ptr<AsyncFd> listener);
  Task<> serve(Fd socket);
  Task<> reload();
  Task<Status> reload_snapshots();
  // server_tcp.cpp
  static Result<http::TlsServer> open_tls(const config::ApiConfig& api);
  Status listen_on_tcp();
  bool has_room_for(const Address& address) const;
  Task<> accept_on_tcp();
  static Task<> cut_if_stranger(std::weak_ptr<Connection> connection);
  Task<> serve_on_tcp(std::shared_ptr<Connection> connection, api::SocketName client);

  Task<Result<bool>> leave_if_idle(Duration idle_exit);
  bool is_idle() const {
    return open_.empty() && !lifecycle_.registry.is_busy() && !audit_.is_behind();
  }

  const Facilities& facilities_;
  config::DaemonConfig& config_;
  std::string config_path_;
  transfer::Sync sync_;
  supervisor::Lifecycle lifecycle_;
  snapshots::Snapshots snapshots_;
  api::Backend backend_;
  Metrics metrics_;
  audit::Audit audit_;
  triggers::Triggers triggers_;
  Fd activated_;
  std::string socket_path_;  // empty if the socket is systemd's
  std::shared_ptr<AsyncFd> listener_;
  AsyncFd tcp_listener_;
  http::TlsServer tls_;
  std::set<std::shared_ptr<Connection>> open_;
  std::map<std::uint32_t, size_t> connections_;  // by uid
  Clock::time_point last_busy_ = Clock::now();
  Clock::time_point awaits_first_client_until_;
};

}  // namespace paddock::server

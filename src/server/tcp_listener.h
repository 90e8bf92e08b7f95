#pragma once

#include "api/own_sockets.h"
#include "http/tls_server.h"
#include "server/connections.h"

namespace paddock::server {

// The certificate and key that `api` names, if it listens at all. It reads the disk.
Result<http::TlsServer> open_tls(const config::ApiConfig& api);

// The control API on TCP, where anybody may connect and only a token counts.
class TcpListener {
 public:
  TcpListener(Loop& loop, Workers& workers, Connections& connections)
      : loop_(loop), workers_(workers), connections_(connections) {}

  // Does nothing without api.listen.
  Status listen(const config::ApiConfig& api);
  // For the connections from now on.
  void use(http::TlsServer tls) { tls_ = std::move(tls); }

 private:
  bool has_room_for(const Address& address) const;
  Task<> accept_all();
  Task<> serve(std::shared_ptr<Connection> connection, api::SocketName client);

  Loop& loop_;
  Workers& workers_;
  Connections& connections_;
  AsyncFd listener_;
  http::TlsServer tls_;
};

}  // namespace paddock::server

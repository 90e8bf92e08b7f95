#pragma once

#include "api/own_sockets.h"
#include "http/tls_server.h"
#include "server/connections.h"

namespace paddock::server {

// The certificate and key that a listener names, if any. It reads the disk.
Result<std::optional<http::TlsServer>> open_tls(const config::Listener& listener);

// A TCP port, where anybody may connect and only a token counts. The APIs' ports share their
// limits, and the sandboxes' pages have as much again, so that their visitors cannot crowd an API
// out.
class TcpListener {
 public:
  // Begins a connection in the time given, where that takes more than the listener's certificate.
  using Securing =
      std::function<Task<Status>(http::Stream&, std::optional<http::TlsServer>, Duration)>;

  TcpListener(Loop& loop, Workers& workers, Connections& connections, Protocol protocol,
              Securing securing = nullptr)
      : loop_(loop),
        workers_(workers),
        connections_(connections),
        protocol_(protocol),
        securing_(std::move(securing)) {}

  // Does nothing without an address.
  Status listen(const config::Listener& wanted);
  // For the connections from now on.
  void use(std::optional<http::TlsServer> tls) { tls_ = std::move(tls); }

 private:
  using Clock = Connections::Clock;

  struct Arrival {
    Fd socket;
    api::SocketName client;
    Clock::time_point waits_until;
  };

  Task<> accept_all();
  Task<> admit_the_waiting();
  void admit(Arrival arrival);
  Task<Status> secure(http::Stream& stream) const;
  Task<> serve(std::shared_ptr<Connection> connection, api::SocketName client);

  Loop& loop_;
  Workers& workers_;
  Connections& connections_;
  Protocol protocol_;
  Securing securing_;
  AsyncFd listener_;
  std::optional<http::TlsServer> tls_;
  std::vector<Arrival> waiting_;  // for a place, and as yet unread
};

}  // namespace paddock::server

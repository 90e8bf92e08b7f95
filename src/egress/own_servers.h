#pragma once

#include <functional>

#include "http/upstream.h"
#include "policy/endpoint.h"

namespace paddock::egress {

// The addresses at which a machine finds itself under this name. None for any other host.
std::vector<Address> own_addresses(const std::string& host);

// Takes back into the jail what a client sends to the proxy for the jail's own loopback, as many
// do with an address that no_proxy does not spell out. Only sockets that were made in the jail are
// used, so nothing is reached that the client could not have dialled, and no rule applies.
class OwnServers final : public http::Handler {
 public:
  // An unconnected TCP socket of that family, in the jail's network namespace.
  using SocketSource = std::function<Task<Result<Fd>>(int family)>;

  explicit OwnServers(http::Upstream& upstream) : upstream_(upstream) {}
  // Without a source, every connection fails.
  void take_sockets_from(SocketSource source) { source_ = std::move(source); }

  Task<Result<Fd>> connect(policy::Endpoint endpoint);
  Task<http::Response> handle(http::Request request) override;
  static http::Response no_answer(const Error& error);

 private:
  http::Upstream& upstream_;
  SocketSource source_;
};

}  // namespace paddock::egress

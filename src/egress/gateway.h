#pragma once

#include <list>
#include <memory>
#include <vector>

#include "egress/dns.h"
#include "egress/judge.h"
#include "egress/naming.h"
#include "egress/own_servers.h"
#include "http/authority.h"
#include "http/dialer.h"

namespace paddock::egress {

inline constexpr size_t max_connections = 1024;
inline constexpr size_t max_requests = 1024;  // under way, on all connections together

// Serves one jail's sockets. Connections made to the proxy and connections that were captured
// join one path: a host that needs no inspection is tunnelled, and the requests of any other go to
// `outward`. A refused host is treated as inspected, so that the client can read why.
class Gateway {
 public:
  struct Parts {
    Loop& loop;
    http::Authority& authority;
    http::Dialer& dialer;
    Judge& judge;
    NameTable& names;
    http::Handler& outward;
    http::Handler& local_models;  // for a forwarded port that serves a model or MCP
    http::Handler& internal;      // answers for paddock.internal
    OwnServers& own_servers;
    // Where `outward` may let a request out that no rule allows.
    std::function<bool(const policy::Endpoint&)> is_watched;
  };
  // Whatever owns the gateway and its parts. Each task holds it until it ends.
  using Owner = std::shared_ptr<const void>;

  explicit Gateway(Parts parts) : parts_(std::move(parts)) {}

  void start(Fd dns, std::vector<Fd> listeners, const Owner& owner);
  // Stops accepting, and cuts every connection.
  void close();
  // Gives the connections that were cut a moment to record what became of them.
  Task<> wait_until_quiet(Duration patience);

 private:
  struct Client;
  class Dispatcher;

  Task<> serve_dns(Owner owner);
  Task<> accept_all(AsyncFd& listener, Owner owner);
  Task<> serve_client(Fd socket, bool surplus, Owner owner);
  Task<> turn_away(Client& client, policy::Endpoint endpoint);
  Task<> serve_forward(Client& client, policy::Endpoint endpoint);
  Task<> serve_proxy(Client& client);
  Task<> tunnel_back(Client& client, policy::Endpoint endpoint);
  Task<> serve_endpoint(Client& client, policy::Endpoint endpoint, bool owes_reply);
  Task<std::optional<Refusal>> tunnel(Client& client, Attempt attempt, bool owes_reply);
  Task<> inspect(Client& client, policy::Endpoint endpoint, std::optional<Refusal> refusal);
  Task<std::optional<std::string>> serve_requests(Client& client, Route route,
                                                  std::optional<Refusal> refusal);
  Task<> refuse_at_once(Client& client, Attempt attempt, Refusal refusal);

  Parts parts_;
  AsyncFd dns_;
  std::list<AsyncFd> listeners_;
  Cancellation closing_;
  size_t connections_ = 0;
  size_t requests_ = 0;
  Signal quiet_;
  bool reported_full_ = false;
};

}  // namespace paddock::egress

#include "config/daemon_config.h"
#include "egress/gateway.h"
#include "egress/tunnel.h"
#include "session/inside.h"
#include "session/watchers.h"

namespace paddock::session {
namespace {

Task<> relay(std::shared_ptr<Session> session, Fd socket, std::uint16_t port,
             [[maybe_unused]] std::shared_ptr<Done> place) {
  http::Stream client(std::move(socket));
  const Cleanup watch = session->ending().on_cancel([&] { client.reset(); });
  // A frozen jail would leave the client waiting, perhaps for days. A reset could come so soon that
  // the client's connect fails, as if the port were not published.
  if (session->oversight().is_frozen()) co_return;
  Result<Fd> inner = co_await connect_inside(*session, port);
  if (!inner) {
    client.reset();
    co_return;
  }
  http::Stream server(std::move(*inner));
  ignore(co_await egress::run_tunnel(session->facilities().loop, client, server, "",
                                     session->ending()));
}

}  // namespace

Result<OpenPort> open_port(const config::DaemonConfig& config, const std::string& owner,
                           std::string_view text) {
  ASSIGN(const PublishedPort port, PublishedPort::parse(text));
  const auto caller = config.callers.find(owner);
  if (config.is_service() &&
      (caller == config.callers.end() || !caller->second.publish.contains(port.host))) {
    return fail(Fault::Denied, "port {} is not among those that {} may publish; ask the operator",
                port.host, owner);
  }
  auto listener = http::listen_tcp(loopback_addresses()[0], port.host);
  if (listener) return OpenPort{port, std::move(*listener)};
  return fail(Fault::Conflict, "{}; publish on another, as in {}:{}", listener.error().message,
              10000 + ((port.host + (port.host / 10000)) % 10000), port.jail);
}

Task<> relay_port(Session& session, OpenPort open) {
  AsyncFd listener(std::move(open.listener));
  const Cleanup watch = session.ending().on_cancel([&] { listener.close(); });
  const auto places = std::make_shared<Done>();  // each connection holds a reference
  for (;;) {
    auto client = co_await listener.accept();
    if (!client) co_return;
    if (static_cast<size_t>(places.use_count()) > egress::max_connections) continue;
    session.facilities().loop.spawn(
        relay(session.shared_from_this(), std::move(*client), open.port.jail, places));
  }
}

}  // namespace paddock::session

#include "server/tcp_listener.h"

#include "http/server.h"

namespace paddock::server {
namespace {

constexpr size_t max_connections = 1024;
constexpr size_t max_strangers = 512;
constexpr size_t max_strangers_per_address = 128;
constexpr Duration time_to_show_token = 10s;
constexpr Duration max_silence = 2min;

Task<> cut_if_stranger(std::weak_ptr<Connection> connection) {
  co_await sleep_for(time_to_show_token);
  if (const auto open = connection.lock(); open && !open->reception->has_seen_token()) open->cut();
}

}  // namespace

Result<std::optional<http::TlsServer>> open_tls(const config::Listener& listener) {
  if (!listener.listen || listener.certificate.empty()) return std::nullopt;
  ASSIGN(http::TlsServer tls, http::TlsServer::open(listener.certificate, listener.key));
  return tls;
}

Status TcpListener::listen(const config::Listener& wanted) {
  const std::optional<policy::Endpoint>& endpoint = wanted.listen;
  if (!endpoint) return done;
  const auto address = Address::parse(endpoint->host);
  if (!address) return fail("listen needs an address, not a name");
  ASSIGN(tls_, open_tls(wanted));
  ASSIGN(Fd listener, http::listen_tcp(*address, endpoint->port));
  listener_ = AsyncFd(std::move(listener));
  loop_.spawn(accept_all());
  return done;
}

// Those who have not shown a token cannot take all the places.
bool TcpListener::has_room_for(const Address& address) const {
  size_t all = 0;
  size_t strangers = 0;
  size_t from_there = 0;
  for (const auto& connection : connections_.open()) {
    if (!connection->from) continue;
    ++all;
    if (connection->reception->has_seen_token()) continue;
    ++strangers;
    if (connection->from == address) ++from_there;
  }
  return all < max_connections && strangers < max_strangers &&
         from_there < max_strangers_per_address;
}

Task<> TcpListener::accept_all() {
  for (;;) {
    auto socket = co_await listener_.accept();
    if (!socket) co_return;
    const auto client = api::SocketName::of_peer(socket->get());
    if (!client || !has_room_for(client->address)) continue;
    const auto connection = connections_.admit(
        std::move(*socket), {.enclosed = false, .on_tcp = true, .address = client->address.text()},
        protocol_);
    connection->from = client->address;
    loop_.spawn(cut_if_stranger(connection));
    loop_.spawn(serve(connection, *client));
  }
}

Task<Status> TcpListener::secure(http::Stream& stream) const {
  if (!tls_) co_return done;
  CO_ASSIGN(auto session, tls_->new_session());
  co_return co_await stream.start_tls(std::move(session), time_to_show_token);
}

Task<> TcpListener::serve(std::shared_ptr<Connection> connection, api::SocketName client) {
  // Before the handshake, which a socket that has been closed by now cannot finish.
  const auto check = [&] { return api::check_not_own(client); };
  const Status outside = co_await workers_.run(check);
  if (!outside) connection->reception->refuse_all(outside.error());
  const Status secured = co_await secure(*connection->stream);
  if (secured) co_await connections_.converse(*connection, max_silence);
  connections_.dismiss(connection);
}

}  // namespace paddock::server

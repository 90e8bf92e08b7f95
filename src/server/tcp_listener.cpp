#include "server/tcp_listener.h"

#include "http/server.h"

namespace paddock::server {
namespace {

constexpr size_t max_connections = 1024;
constexpr size_t max_strangers = 512;
constexpr size_t max_strangers_per_address = 256;
constexpr size_t max_waiting = 512;
constexpr Duration time_to_find_room = 5s;
constexpr Duration time_to_show_token = 10s;
constexpr Duration max_silence = 2min;

// Who has the places at one moment. Those who have not shown a token cannot take them all.
class Places {
 public:
  Places(const Connections& connections, Protocol protocol) {
    for (const auto& connection : connections.open()) {
      const std::optional<Address>& from = connection->from;
      if (!from || connection->is_for_pages != (protocol == Protocol::Pages)) continue;
      ++all_;
      if (connection->reception->has_seen_token()) continue;
      ++strangers_;
      ++strangers_from_[*from];
    }
  }

  // For a newcomer. False if there is none.
  bool take(const Address& address) {
    size_t& from_there = strangers_from_[address];
    if (all_ >= max_connections || strangers_ >= max_strangers ||
        from_there >= max_strangers_per_address) {
      return false;
    }
    ++all_;
    ++strangers_;
    ++from_there;
    return true;
  }

 private:
  size_t all_ = 0;
  size_t strangers_ = 0;
  std::map<Address, size_t> strangers_from_;
};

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

Task<> TcpListener::accept_all() {
  for (;;) {
    auto socket = co_await listener_.accept();
    if (!socket) co_return;
    const auto client = api::SocketName::of_peer(socket->get());
    if (!client) continue;
    Arrival arrival{std::move(*socket), *client, Clock::now() + time_to_find_room};
    if (Places(connections_, protocol_).take(client->address)) {
      admit(std::move(arrival));
    } else if (waiting_.size() < max_waiting) {
      waiting_.push_back(std::move(arrival));
      if (waiting_.size() == 1) loop_.spawn(admit_the_waiting());
    }
  }
}

// One client may open hundreds of connections at once, faster than their tokens can be read.
Task<> TcpListener::admit_the_waiting() {
  while (!waiting_.empty()) {
    co_await sleep_for(10ms);
    Places places(connections_, protocol_);
    for (Arrival& arrival : std::exchange(waiting_, {})) {
      if (places.take(arrival.client.address)) {
        admit(std::move(arrival));
      } else if (Clock::now() < arrival.waits_until) {
        waiting_.push_back(std::move(arrival));
      }
    }
  }
}

void TcpListener::admit(Arrival arrival) {
  const Address& address = arrival.client.address;
  const auto connection =
      connections_.admit(std::move(arrival.socket),
                         {.enclosed = false, .on_tcp = true, .address = address.text()}, protocol_);
  connection->from = address;
  loop_.spawn(cut_if_stranger(connection));
  loop_.spawn(serve(connection, arrival.client));
}

Task<Status> TcpListener::secure(http::Stream& stream) const {
  if (securing_) co_return co_await securing_(stream, tls_, time_to_show_token);
  if (!tls_) co_return done;
  CO_ASSIGN(auto session, tls_->new_session());
  co_return co_await stream.start_tls(std::move(session), time_to_show_token);
}

Task<> TcpListener::serve(std::shared_ptr<Connection> connection, api::SocketName client) {
  // Before the handshake, which a socket that has been closed by now cannot finish. Without TLS, a
  // request can have been sent and its socket closed already.
  const int socket = connection->stream->socket().get();
  const auto check = [&, is_plain = !tls_] {
    return is_plain ? api::check_peer_open_and_not_own(socket) : api::check_not_own(client);
  };
  const Status outside = co_await workers_.run(check);
  if (!outside) connection->reception->refuse_all(outside.error());
  const Status secured = co_await secure(*connection->stream);
  if (secured) co_await connections_.converse(*connection, max_silence);
  connections_.dismiss(connection);
}

}  // namespace paddock::server

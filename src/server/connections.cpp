#include "server/connections.h"

#include <sys/socket.h>

#include "api/router.h"
#include "e2b/front.h"
#include "e2b/hosts.h"

namespace paddock::server {

void Connection::cut() const {
  shutdown(stream->socket().get(), SHUT_RDWR);
  abandoned->cancel();
}

std::shared_ptr<Connection> Connections::admit(Fd socket, api::Peer peer, Protocol protocol) {
  auto connection = std::make_shared<Connection>(std::make_shared<http::Stream>(std::move(socket)));
  if (protocol == Protocol::E2b) {
    connection->reception = std::make_unique<e2b::Front>(backend_, std::move(peer));
  } else if (protocol == Protocol::Pages) {
    connection->reception = std::make_unique<e2b::Hosts>(backend_, std::move(peer));
    connection->is_for_pages = true;
  } else {
    connection->reception = std::make_unique<api::Router>(backend_, std::move(peer));
  }
  open_.insert(connection);
  has_had_any_ = true;
  return connection;
}

Task<> Connections::converse(Connection& connection, Duration max_silence) {
  http::ServeOptions options;
  options.idle = max_silence;
  options.abandoned = connection.abandoned;
  const Cleanup hangup =
      loop_.on_hangup(connection.stream->socket().get(), [&] { options.abandoned->cancel(); });
  co_await http::serve(connection.stream, *connection.reception, options);
  last_ended_ = Clock::now();
}

void Connections::cut_revoked() const {
  for (const auto& connection : open_) {
    if (connection->reception->is_revoked()) connection->cut();
  }
}

}  // namespace paddock::server

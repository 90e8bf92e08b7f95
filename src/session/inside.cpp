#include "session/inside.h"

#include <sys/socket.h>

#include "http/stream.h"

namespace paddock::session {

// A dev server that binds "localhost" may have taken either address.
Task<Result<Fd>> connect_inside(Session& session, std::uint16_t port) {
  Result<Fd> connected = fail("the jail has ended");
  for (const Address& address : loopback_addresses()) {
    const JsonObject question{{"family", address.is_v4() ? AF_INET : AF_INET6}};
    jail::Message answer = co_await session.init().ask("socket", question);
    if (answer.descriptors.empty()) continue;
    connected = co_await http::connect_socket(std::move(answer.descriptors[0]), address, port);
    if (connected) break;
  }
  co_return connected;
}

}  // namespace paddock::session

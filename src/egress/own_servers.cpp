#include "egress/own_servers.h"

#include <sys/socket.h>

namespace paddock::egress {

std::vector<Address> own_addresses(const std::string& host) {
  if (host == "localhost" || host.ends_with(".localhost")) return loopback_addresses();
  const auto address = Address::parse(host);
  if (!address) return {};
  const bool own = address->is_v4() ? address->v4() == 0 || address->v4() >> 24U == 127
                                    : address->text() == "::" || address->text() == "::1";
  return own ? std::vector{*address} : std::vector<Address>();
}

Task<Result<Fd>> OwnServers::connect(policy::Endpoint endpoint) {
  Result<Fd> connected = fail("the jail has ended");
  const std::vector<Address> addresses = own_addresses(endpoint.host);
  for (const Address& address : addresses) {
    if (!source_) break;
    const int family = address.is_v4() ? AF_INET : AF_INET6;
    Result<Fd> socket = co_await source_(family);
    if (!socket) continue;
    connected = co_await http::connect_socket(std::move(*socket), address, endpoint.port);
    if (connected) break;
  }
  co_return connected;
}

Task<http::Response> OwnServers::handle(http::Request request) {
  if (request.destination.tls) co_return no_answer(fail("for https, the client must use CONNECT"));
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  Result<Fd> socket = co_await connect(endpoint);
  if (!socket) co_return no_answer(socket.error());
  const auto stream = std::make_shared<http::Stream>(std::move(*socket));
  Result<http::Response> response = co_await upstream_.send_once(stream, std::move(request));
  if (!response) co_return no_answer(response.error());
  co_return std::move(*response);
}

http::Response OwnServers::no_answer(const Error& error) {
  return http::make_response(
      502, "text/plain",
      fmt::format("Paddock: no answer from the jail's own loopback: {}\n", error.message));
}

}  // namespace paddock::egress

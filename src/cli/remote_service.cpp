#include "cli/remote_service.h"

#include "base/process.h"
#include "base/url_parts.h"
#include "http/authority.h"
#include "http/dialer.h"
#include "policy/endpoint.h"

namespace paddock::cli {
namespace {

constexpr Duration time_for_handshake = 30s;
// Well within the service's patience, so that it does not close one just as it is used.
constexpr Duration max_age_of_spare = 30s;

Result<http::Destination> destination_of_url(const std::string& text) {
  const auto url = UrlParts::split(text);
  if (!url || url->scheme != "https" || url->user_info || url->target() != "/")
    return fail(Fault::Invalid, "write https://HOST:PORT, with no user and no path");
  ASSIGN(const policy::Endpoint endpoint, policy::parse_endpoint(url->host_and_port, 443));
  return http::Destination{.tls = true, .host = endpoint.host, .port = endpoint.port};
}

}  // namespace

Result<RemoteService> RemoteService::from_environment() {
  auto destination = destination_of_url(environment_variable("PADDOCK_URL"));
  if (!destination) return destination.error().within("PADDOCK_URL");
  if (trim(environment_variable("PADDOCK_TOKEN")).empty())
    return fail(Fault::Invalid, "PADDOCK_URL needs a token; set PADDOCK_TOKEN");
  std::string roots = environment_variable("PADDOCK_CA");
  if (roots.empty()) {
    ASSIGN(roots, http::find_trusted_roots());
  }
  return RemoteService(std::move(*destination), std::move(roots));
}

std::string RemoteService::authority() const {
  return http::authority_of(destination_);
}

void RemoteService::keep(StreamPtr stream) {
  spare_ = std::move(stream);
  spare_since_ = Clock::now();
}

Task<Result<RemoteService::StreamPtr>> RemoteService::connect() {
  StreamPtr spare = std::exchange(spare_, nullptr);
  if (spare && Clock::now() - spare_since_ < max_age_of_spare && spare->is_quiet()) co_return spare;
  auto stream = co_await connect_afresh();
  if (!stream) co_return stream.error().within("the service at " + authority());
  co_return stream;
}

Task<Result<RemoteService::StreamPtr>> RemoteService::connect_afresh() {
  CO_ASSIGN(http::SslPtr session, tls_.new_session(destination_.host, ""));
  // Not on a thread of its own, which would take the signals that are to be relayed.
  CO_ASSIGN(const http::Resolution found, http::look_up(destination_.host));
  is_on_this_host_ = std::ranges::any_of(found.addresses, [&](const Address& address) {
    return address.is_loopback() || std::ranges::count(found.own, address) > 0;
  });
  CO_ASSIGN(Fd socket, co_await http::dial(found.addresses, destination_.port));
  auto stream = std::make_shared<http::Stream>(std::move(socket));
  Status secured = co_await stream->start_tls(std::move(session), time_for_handshake);
  if (secured) co_return stream;
  Error error = secured.error();
  if (contains(error.message, "certificate") && environment_variable("PADDOCK_CA").empty())
    error.message += "; PADDOCK_CA names the file of a private authority";
  co_return error;
}

}  // namespace paddock::cli

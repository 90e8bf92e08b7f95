#include "egress/naming.h"

#include "base/url_parts.h"
#include "egress/dns.h"

namespace paddock::egress {
namespace {

constexpr size_t max_target_bytes = 16 * kib;

Refusal malformed(std::string why) {
  return {400, "malformed", std::move(why)};
}

bool agrees(std::string_view authority, const http::Destination& destination) {
  const auto named = policy::parse_endpoint(authority, destination.port);
  return named && named->host == destination.host && named->port == destination.port;
}

Refusal mismatch(std::string_view where, std::string_view name) {
  return {403, "name-mismatch", fmt::format("its {} names another host, {}", where, name)};
}

std::optional<Refusal> take_absolute_target(const Route& route, http::Request& request) {
  const auto url = UrlParts::split(std::exchange(request.target, "/"));
  if (!url || !url->is_http()) {
    return malformed("its target is neither a path nor an http or https URL");
  }
  request.target = url->target();
  if (route.endpoint) {
    if (!agrees(url->authority(), request.destination)) return mismatch("URL", url->authority());
    return std::nullopt;
  }
  const bool tls = url->scheme == "https";
  const auto endpoint = policy::parse_endpoint(url->authority(), tls ? 443 : 80);
  if (!endpoint) return malformed(endpoint.error().message);
  request.destination = {tls, endpoint->host, endpoint->port};
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> name_destination(const Route& route, http::Request& request) {
  const policy::Endpoint endpoint =
      route.endpoint.value_or(policy::Endpoint{std::string(internal_host), 80});
  request.destination = {route.tls, endpoint.host, endpoint.port};
  if (request.target.size() > max_target_bytes) {
    return Refusal{414, "too-large", "its URL is longer than " + format_size(max_target_bytes)};
  }
  if (!request.target.starts_with('/')) {
    if (auto refusal = take_absolute_target(route, request)) return refusal;
  }
  if (contains(request.target, "#")) return malformed("its target holds a '#'");
  if (request.headers.count("host") > 1) return malformed("it has more than one Host header");
  if (route.forwarded) return std::nullopt;
  if (!route.server_name.empty() && !agrees(route.server_name, request.destination)) {
    return mismatch("TLS handshake", route.server_name);
  }
  if (request.headers.has("host") && !agrees(request.headers.get("host"), request.destination)) {
    return mismatch("Host header", request.headers.get("host"));
  }
  return std::nullopt;
}

}  // namespace paddock::egress

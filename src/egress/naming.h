#pragma once

#include <optional>

#include "egress/judge.h"

namespace paddock::egress {

// What a connection has said about its destination before any request.
struct Route {
  // From CONNECT or from the address dialled. None: it is a proxy connection, whose requests each
  // name their own.
  std::optional<policy::Endpoint> endpoint;
  bool tls = false;
  std::string server_name;  // from the TLS handshake
  bool forwarded = false;   // to the host's loopback, which has several names
};

// Sets the request's destination and leaves its target as a path. Every name that the client has
// given must agree.
std::optional<Refusal> name_destination(const Route& route, http::Request& request);

}  // namespace paddock::egress

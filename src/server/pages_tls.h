#pragma once

#include "http/tls_server.h"
#include "sandbox/facilities.h"

namespace paddock::server {

// Begins a connection to the listener of [ports]: with TLS, or on loopback as the client likes.
// The daemon's own authority signs for the names that `named`, a wildcard's certificate, does not.
Task<Status> secure_for_pages(const Facilities& facilities, http::Stream& stream,
                              std::optional<http::TlsServer> named, Duration timeout);

}  // namespace paddock::server

#pragma once

#include <string>

#include "base/address.h"
#include "base/result.h"

// A jail has no socket on the host: the daemon connects for it. So a TCP client that is one of the
// daemon's own sockets is a jail. The checks here block.

namespace paddock::api {

struct SocketName {
  Address address;
  std::uint16_t port = 0;

  // "IP:PORT", with IPv6 in brackets.
  static Result<SocketName> parse(std::string_view text);
  static Result<SocketName> of_peer(int socket);
  bool operator==(const SocketName&) const = default;
};

Status check_not_own(const SocketName& client);

// For a client whose request may have outlived it: a socket of this host that has been closed
// could have been anybody's.
Status check_open_and_not_own(const SocketName& client);
// The same for the peer of a socket that was accepted on loopback, and much faster.
Status check_peer_open_and_not_own(int socket);

}  // namespace paddock::api

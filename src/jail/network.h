#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.h"

namespace paddock::jail {

// The jail's only ways out. Init holds them and the daemon serves them.
struct Sockets {
  Fd dns;
  std::vector<Fd> listeners;
  // Closing a netfilter socket waits for the kernel to go quiet, so it is kept instead.
  Fd netfilter;
};

// In the jail's network namespace: raises loopback with the capture range on it, and listens on
// ports 80 and 443. With `all_ports`, one NAT rule also sends every other TCP port of the range to
// those listeners, which leaves the ports themselves free for the agent's own servers.
Result<Sockets> set_up_network(bool all_ports, const std::vector<std::uint16_t>& forwarded);

}  // namespace paddock::jail

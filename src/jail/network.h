#pragma once

#include <vector>

#include "base/fd.h"
#include "jail/spec.h"

namespace paddock::jail {

// The jail's only ways out. Init holds them and the daemon serves them.
struct Sockets {
  Fd dns;
  std::vector<Fd> listeners;
  // Closing a netfilter socket waits for the kernel to go quiet, so it is kept instead.
  Fd netfilter;
};

// In the jail's network namespace: raises loopback with the capture range and the spec's routes on
// it, and listens on ports 80 and 443. One NAT rule sends every other TCP port of those addresses
// to the listeners, which leaves the ports themselves free for the agent's own servers.
Result<Sockets> set_up_network(const Spec& spec);

}  // namespace paddock::jail

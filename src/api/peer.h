#pragma once

#include <string>

#include "policy/daemon_config.h"

namespace paddock::api {

struct Peer {
  std::uint32_t uid = UINT32_MAX;
  // In a PID namespace beneath the daemon's, as every jail is, or not known to be outside one.
  bool enclosed = true;
};

Peer examine_peer(int socket);

// The owner whose sandboxes a request may use. `authorization` is its header of that name.
Result<std::string> identify(const Peer& peer, std::string_view authorization,
                             const policy::DaemonConfig& config);

}  // namespace paddock::api

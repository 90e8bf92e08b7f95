#pragma once

#include "jail/layout.h"
#include "supervisor/session.h"

// Gives a jail its SSH agent. The daemon listens in a folder of the sandbox's state, which the jail
// sees read-only. So the socket tells whose requests these are, and a later daemon can replace it.

namespace paddock::supervisor {

// If an SSH credential is in use: checks it, fixes its hosts' keys for the life of the jail, and
// adds the agent's folder, known_hosts and SSH_AUTH_SOCK. It reads the disk.
Status plan_ssh(const Services& services, const Sandbox& sandbox, const egress::Vault& vault,
                jail::Layout& layout, StringMap& environment);

// Serves the agent until the jail ends, if it was given one.
void serve_ssh(Session& session);

}  // namespace paddock::supervisor

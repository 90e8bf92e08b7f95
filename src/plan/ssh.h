#pragma once

#include "jail/layout.h"
#include "plan/secrets.h"

// Gives a jail its SSH agent. The daemon listens in a folder of the sandbox's state, which the jail
// sees read-only. So the socket tells whose requests these are, and a later daemon can replace it.

namespace paddock::plan {

// If an SSH credential is in use: checks it, fixes its hosts' keys for the life of the jail, and
// adds the agent's folder, known_hosts and SSH_AUTH_SOCK. It reads the disk.
Status plan_ssh(const StateFolder& state, const Sandbox& sandbox, const egress::Vault& vault,
                jail::Layout& layout, StringMap& environment);

std::string ssh_agent_folder(const StateFolder& state, const Sandbox& sandbox);
// A credential's known_hosts lines, as they were fixed in that folder.
Result<std::string> read_host_keys(const std::string& folder, const std::string& credential);
// Whether the sandbox's requests may be passed to another ssh-agent.
Status check_may_relay(const Sandbox& sandbox);

}  // namespace paddock::plan

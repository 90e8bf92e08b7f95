#pragma once

#include <map>
#include <string>

#include "egress/credentials.h"
#include "supervisor/sandbox.h"

namespace paddock::supervisor {

// The values of a caller's variables that `env:` sources name.
using Secrets = std::map<std::string, Secret>;

// The sandbox's credentials, with placeholders and no secrets yet.
egress::Vault empty_vault(const Sandbox& sandbox);

// For a new jail: loads each credential, and marks it as in use. Only an optional one may be
// absent.
Status fill_vault(egress::Vault& vault, const Sandbox& sandbox, const Secrets& secrets);

// For a running jail: loads what it can of the secrets that a restart lost, and changes no other.
void refill_vault(egress::Vault& vault, const Sandbox& sandbox, const Secrets& secrets);

// Refuses a command that would itself carry a secret into the jail.
Status check_no_secret(const egress::Vault& vault, const jail::Command& command);

// The host paths of the secrets that are files, each with a description.
StringMap secret_files(const Sandbox& sandbox);

}  // namespace paddock::supervisor

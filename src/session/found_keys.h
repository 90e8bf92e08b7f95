#pragma once

#include "egress/vault.h"
#include "sandbox/stored_sandbox.h"
#include "secrets/stand_ins.h"

namespace paddock::session {

// Has the vault scrub these keys, and broker those that have hosts. That allows no host.
void take_found_keys(const std::vector<secrets::FoundKey>& keys, StoredSandbox& stored,
                     egress::Vault& vault);

}  // namespace paddock::session

#pragma once

#include "supervisor/registry.h"
#include "supervisor/secrets.h"

// Changes to a sandbox's credentials after its start.

namespace paddock::supervisor {

// Gives a jail the caller's variables that it lost when the daemon restarted.
Status resend_secrets(const Entry& entry, const Secrets& secrets);
// Stops the credentials being sent, also by later jails, until they are rotated by name.
Task<Status> revoke(EntryPtr entry, Strings names);
// Reads the credentials afresh; with no names, all that are not revoked. Returns notices.
Task<Result<Strings>> rotate(const Registry& registry, EntryPtr entry, Strings names,
                             Secrets secrets);

}  // namespace paddock::supervisor

#pragma once

#include "plan/secrets.h"
#include "supervisor/registry.h"

// Changes to a sandbox's credentials after its start.

namespace paddock::operations {

// Gives a jail the caller's variables that it lost when the daemon restarted.
Status resend_secrets(const supervisor::Entry& entry, const plan::Secrets& secrets);
// Stops the credentials being sent, also by later jails, until they are rotated by name.
Task<Status> revoke(supervisor::EntryPtr entry, Strings names);
// Reads the credentials afresh; with no names, all that are not revoked. Returns notices.
Task<Result<Strings>> rotate(const supervisor::Registry& registry, supervisor::EntryPtr entry,
                             Strings names, plan::Secrets secrets);

}  // namespace paddock::operations

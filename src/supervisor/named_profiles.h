#pragma once

#include "contract/messages/sandboxes.h"
#include "sandbox/facilities.h"

namespace paddock::supervisor {

// Settles what `profile_name` stands for. Afterwards it is a service's granted profile, or it is
// empty and `profile` has the layers. Returns whether the caller has chosen nothing but what the
// daemon's configuration offers.
//
// The stock names need no configuration, and allow no network. In a service they stand for the
// caller's default profile without its network, so that its limits and rules hold.
Task<Result<bool>> resolve_profile_name(const Facilities& facilities, std::string owner,
                                        contract::Creation& request);

}  // namespace paddock::supervisor

#pragma once

#include "contract/messages/narrowing.h"
#include "policy/profile.h"

namespace paddock::policy {

// Takes from the profile what its caller has given up. Of two limits the lower holds, and the names
// of those are returned that the caller has set above the profile's, or above the default.
Result<Strings> narrow(Profile& profile, const contract::Bounds& bounds, bool in_service);

}  // namespace paddock::policy

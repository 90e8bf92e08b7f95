#pragma once

#include "jail/layout.h"
#include "policy/profile.h"

// What tells an agent of its skills and its services, in the places where each kind looks.

namespace paddock::supervisor {

// Returns the routing table: each skill's name, description and path. It reads the disk.
Result<JsonArray> add_skills(const policy::Profile& profile, jail::Layout& layout);

void add_service_files(const policy::Profile& profile, jail::Layout& layout,
                       StringMap& environment);

}  // namespace paddock::supervisor

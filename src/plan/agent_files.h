#pragma once

#include "jail/layout.h"
#include "policy/profile.h"

// What tells an agent of its skills and its services.

namespace paddock::plan {

// Returns the routing table: each skill's name, description and path. It reads the disk.
Result<JsonArray> add_skills(const policy::Profile& profile, jail::Layout& layout);

void add_service_files(const policy::Profile& profile, jail::Layout& layout);

// What a generated file can say of the services, by its blank.
StringMap service_blanks(const policy::Profile& profile);

}  // namespace paddock::plan

#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.h"
#include "jail/spec.h"

namespace paddock::jail {

// One detached, restricted copy for each Bind and Device in the spec, and an empty Fd for the rest.
// Root calls this in the launcher, as the jail's uid could not reach the sources; a rootless jail
// calls it in its own mount namespace.
Result<std::vector<Fd>> clone_sources(const Spec& spec);

// As root: gives `host_id` the owner's rights in each personal source.
Status map_owners(const Spec& spec, const std::vector<Fd>& sources, std::uint32_t host_id);

// In the child: builds the jail's tree, makes it the root and detaches the host's.
Status enter_new_root(const Spec& spec, const std::vector<Fd>& sources);

}  // namespace paddock::jail

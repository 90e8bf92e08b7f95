#pragma once

#include "sandbox/facilities.h"

namespace paddock::snapshots {

// Fills a build's root/ and writes its environment.json. `from` is a root tarball, or an OCI layout
// or the work of `docker save`, as a folder or a tarball.
Task<Status> unpack_system(const Facilities& facilities, std::string from, std::string tag,
                           std::string folder);

}  // namespace paddock::snapshots

#pragma once

#include "policy/snapshot_config.h"
#include "supervisor/lifecycle.h"

namespace paddock::supervisor {

// The owner of the sandboxes in which snapshots are built.
std::string builder_of(const policy::DaemonConfig& config);

// Fills the folder with `home`, `workspace`, `environment.json` and, unless the host's system is
// used as it is, `root`. `output` gets the end of what the set-up command wrote.
Task<Status> build_snapshot(const Services& services, Lifecycle& lifecycle, std::string name,
                            policy::Snapshot snapshot, std::string folder, std::string& output);

// Deletes a build, even one whose files belong to a superuser's other ids.
Task<Status> delete_build(const Services& services, std::string folder);

}  // namespace paddock::supervisor

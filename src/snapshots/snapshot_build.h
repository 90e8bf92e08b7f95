#pragma once

#include "config/snapshot_config.h"
#include "supervisor/lifecycle.h"

namespace paddock::snapshots {

// The owner of the sandboxes in which snapshots are built.
std::string builder_of(const config::DaemonConfig& config);

// Fills the folder with `home`, `workspace`, `environment.json` and, unless the host's system is
// used as it is, `root`. `output` gets the end of what the set-up command wrote.
Task<Status> build_snapshot(const Facilities& facilities, supervisor::Lifecycle& lifecycle,
                            std::string name, config::Snapshot snapshot, std::string folder,
                            std::string& output);

// Deletes a build, even one whose files belong to a superuser's other ids.
Task<Status> delete_build(const Facilities& facilities, std::string folder);

}  // namespace paddock::snapshots

#pragma once

#include <optional>

#include "jail/mounts.h"

// The root launcher's work on overlays. One overlay serves the daemon as it is, and its jail
// through an idmapped mount, so it is attached at the same path for the launcher and the daemon.
// A service's units have a mount namespace each, and either may be new.
//
// Call these in a process of its own, which they move to the daemon's namespace. They act only on
// folders that `client` can reach and owns, and only in a namespace that root made.

namespace paddock::jail {

// Makes the overlay, unless one side has it already. What is returned should be closed only after
// the daemon has its answer: the last to let go of an overlay waits for the disk.
Result<Fd> attach_overlay(const Overlay& overlay, const Fd& daemons_namespace,
                          std::optional<Account> client);
Result<Fd> detach_overlay(const std::string& target, const Fd& daemons_namespace,
                          std::optional<Account> client);

}  // namespace paddock::jail

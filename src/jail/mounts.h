#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.h"
#include "jail/identity.h"
#include "jail/spec.h"

namespace paddock::jail {

// The unprivileged account that a service's launcher works for. Sources are opened with its rights
// and only its own are idmapped, so that the launcher gives it nothing that it does not have.
struct Account {
  uid_t uid;
  gid_t gid;
};

// Opens a path with the client's rights, and follows no link.
Result<Fd> open_for(std::optional<Account> client, const std::string& path, int flags);

// A detached mount, with those MOUNT_ATTR_ flags.
Result<Fd> new_filesystem(const char* type, const StringMap& options, unsigned attributes);
Status attach(const Fd& tree, const Fd& target);

// One detached, restricted copy for each Bind and Device in the spec, and an empty Fd for the rest.
// Root calls this in the launcher, as the jail's uid could not reach the sources; a rootless jail
// calls it in its own mount namespace.
Result<std::vector<Fd>> clone_sources(const Spec& spec, std::optional<Account> client);

// As root: gives `host_id` the owner's rights in each personal source.
Status map_owners(const Spec& spec, const std::vector<Fd>& sources, std::uint32_t host_id,
                  std::optional<Account> client);

// In the child: builds the jail's tree, makes it the root and detaches the host's.
Status enter_new_root(const Spec& spec, const std::vector<Fd>& sources);

// In a process of its own: enters a running jail's namespaces, and puts the spec's masks and
// read-only mounts on those of their targets that have none.
Status cover_again(const Spec& spec, const Fd& user_namespace, const Fd& mount_namespace,
                   Privilege privilege);

}  // namespace paddock::jail

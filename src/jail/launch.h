#pragma once

#include <optional>

#include "jail/cgroups.h"
#include "jail/identity.h"
#include "jail/init.h"
#include "jail/mounts.h"
#include "jail/seccomp.h"

namespace paddock::jail {

// What is the same for every jail of a launcher.
struct Host {
  Privilege privilege;
  SyscallFilter filter;
  Cgroups cgroups;
  std::optional<Account> client;  // of a service's launcher: the daemon's account
};

struct Launch {
  Spec spec;
  InitResources resources;
  std::vector<Fd> sources;
};

// Forks and confines a jail, and returns its init's pid. Init reports a failure of its own steps on
// its first connection.
Result<pid_t> start_jail(const Host& host, Launch& launch);

// Sends `failed`, with the probable cause where the host's settings suggest one.
void report_failure(const Fd& connection, const Error& error);

}  // namespace paddock::jail

#pragma once

#include <string>

#include "base/async.h"

// Ending a jail to which this daemon has no connection.

namespace paddock::jail {

// Names one process, also after its pid has gone to another. Both are empty if it is not known.
struct ProcessName {
  std::int64_t pid = 0;
  std::string birth;  // the boot, and the time in it

  static ProcessName of(int pidfd);
};

// What an earlier daemon has recorded of a jail.
struct Whereabouts {
  ProcessName init;
  std::string freezer;  // as in its group
  std::string socket_path;
};

// Sends init SIGKILL, and so ends the whole jail. Returns its pidfd, or nothing if it is gone, is
// not known, or is another user's, as in a service.
Fd kill_init(const Whereabouts& jail);

// Does that, or else tells init to exit. When this succeeds, no process of the jail is left.
Task<Status> kill_jail(Whereabouts jail);

}  // namespace paddock::jail

#pragma once

#include <sys/types.h>

#include <array>

#include "base/fd.h"
#include "jail/seccomp.h"
#include "jail/spec.h"

namespace paddock::jail {

struct Child {
  pid_t pid = 0;     // init's own child; 0 for a command that only stands by
  pid_t leader = 0;  // the command itself, which leads its process group
  bool terminal = false;
  // The outer ends of stdin, stdout and stderr. With a terminal, the first two are its master.
  std::array<Fd, 3> streams;
  // Files in memory in which daemons keep what is on its way through each stream.
  std::array<Fd, 3> logs;
};

// In init: starts a command in a session of its own. A command that cannot be run says so on its
// stderr and exits as in a shell, with 126 or 127.
Result<Child> spawn_command(const Command& command, const SyscallFilter& filter);

// 128 + N for death by signal N.
int exit_code_of(int wait_status);

}  // namespace paddock::jail

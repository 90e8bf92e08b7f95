#pragma once

#include "jail/call_relay.h"
#include "jail/cgroups.h"
#include "jail/network.h"
#include "jail/seccomp.h"
#include "jail/spec.h"

namespace paddock::jail {

struct InitResources {
  Fd listener;    // where a new daemon reconnects
  Fd connection;  // to the daemon that asked for the jail
  Fd self;        // a pidfd
  Fd signals;     // a signalfd for SIGCHLD and SIGTERM
  Fd user_namespace;
  Fd mount_namespace;
  Fd socket_lister;
  Sockets sockets;
  CallRelay relay;
  JailGroup group;
  int landlock_abi = 0;
};

// PID 1 of a jail, once it is confined: starts commands, reaps, keeps the time limit, and holds the
// sockets, pipes and exit status for whichever daemon comes to ask. It parses no agent's bytes but
// the arguments of relayed calls and the paths of sockets.
[[noreturn]] void run_init(const Spec& spec, const SyscallFilter& filter, InitResources resources);

}  // namespace paddock::jail

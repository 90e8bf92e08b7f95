#pragma once

#include <linux/openat2.h>

#include "jail/waiting_call.h"

namespace paddock::jail {

// Makes an openat2 call for its caller, from init's own copy of the arguments, which no other
// thread can change once the mode has been checked. Fails with ENOSYS where init's result could
// differ from the caller's own.
Result<int> open_for_caller(const WaitingCall& call);

// Init's own openat2. It follows no magic link of /proc, which would lead to init's descriptors,
// and fails with ENOSYS where a path may need one, or ends in /proc.
Result<Fd> open_as_init(const Fd& folder, const std::string& path, open_how how);

}  // namespace paddock::jail

#pragma once

#include <optional>

#include "jail/waiting_call.h"

namespace paddock::jail {

bool is_a_rename(const WaitingCall& call);

// A masked file is a mount, and the kernel refuses to rename another file over a mount. So init
// copies the new file into the stand-in instead. This is a convenience and no guard: in any doubt
// it returns nothing, and the call goes on to the kernel. Otherwise it returns an errno or 0.
std::optional<int> rename_over_mask(const WaitingCall& call);

}  // namespace paddock::jail

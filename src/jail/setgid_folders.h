#pragma once

#include "jail/waiting_call.h"

namespace paddock::jail {

// Makes a chmod, fchmod or fchmodat call with the setgid bit for its caller, if it names a folder.
// Anything else fails with EPERM.
Result<int> chmod_folder_for_caller(const WaitingCall& call);

}  // namespace paddock::jail

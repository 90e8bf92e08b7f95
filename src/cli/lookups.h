#pragma once

#include "policy/profile.h"

namespace paddock::cli {

// Runs the commands of personal.lookups for the credentials' variables that `given` lacks. One that
// fails, prints nothing or takes too long finds nothing.
StringMap look_up_secrets(const policy::Profile& profile, const StringMap& given);

}  // namespace paddock::cli

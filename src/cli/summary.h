#pragma once

#include <string>

#include "base/json.h"

namespace paddock::cli {

// What the user should know after a run, from its exit frame. `kept` says whether the sandbox still
// exists. The line with the time is left out of a run without turns unless `for_a_person`.
Strings summarize(const Json& exit, const std::string& name, bool kept, bool for_a_person);

Strings describe_refusals(const Json& exit, bool kept);

}  // namespace paddock::cli

#pragma once

#include <string>

#include "base/json.h"

namespace paddock::cli {

// What the user should know after a run, from its exit frame. `kept` says whether the sandbox
// still exists. A run with no turn, no refusal and no outside end has nothing to tell.
Strings summarize(const Json& exit, const std::string& name, bool kept);

}  // namespace paddock::cli

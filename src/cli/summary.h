#pragma once

#include <string>
#include "contract/messages/commands.h"

namespace paddock::cli {

// What the user should know after a run, from its exit frame. `kept` says whether the sandbox still
// exists. The line with the time is left out of a run without turns unless `for_a_person`.
Strings summarize(const contract::Exit& exit, const std::string& name, bool kept,
                  bool for_a_person);

Strings describe_refusals(const contract::Exit& exit, bool kept);

}  // namespace paddock::cli

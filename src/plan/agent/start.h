#pragma once

#include "plan/plan.h"

namespace paddock::plan {

// Gives the agent what it has outside, and what it had in the project's earlier runs. This comes
// after the generated files, which it builds on.
Status bring_own_agent(const StateFolder& state, const Sandbox& sandbox, const egress::Vault& vault,
                       const RunRequest& request, jail::Layout& layout, Plan& plan);

}  // namespace paddock::plan

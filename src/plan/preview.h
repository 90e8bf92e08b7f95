#pragma once

#include "contract/messages/commands.h"
#include "plan/plan.h"

namespace paddock::plan {

// A plan, told to a person. The files are the plan's very mounts, so none is left out.
contract::Preview preview_of(const Sandbox& sandbox, const Plan& plan, const egress::Vault& vault);

}  // namespace paddock::plan

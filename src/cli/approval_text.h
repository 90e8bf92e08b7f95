#pragma once

#include <string>
#include "contract/messages/approvals.h"

namespace paddock::cli {

// All that will happen if the approval is granted, safe for a terminal. Every line of the agent's
// text starts with a bar, so that it cannot pass for Paddock's.
std::string render_approval(const contract::Approval& approval);

}  // namespace paddock::cli

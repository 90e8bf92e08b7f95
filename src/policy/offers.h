#pragma once

#include <string>

#include "policy/profile.h"

namespace paddock::policy {

// The rule that a user at a terminal is offered for the endpoint. It is empty if the profile has a
// rule for it either way, or if its address or name is a private one. No name is looked up.
std::string rule_to_offer(const Profile& profile, const Endpoint& endpoint);

}  // namespace paddock::policy

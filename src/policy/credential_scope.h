#pragma once

#include "policy/profile.h"
#include "policy/rule.h"

// Which requests a credential may go with.

namespace paddock::policy {

bool covers_path(const Credential& credential, std::string_view path);
// The names of those that would be put into an HTTP request that holds their placeholders.
Strings credentials_for_request(const Profile& profile, const Endpoint& endpoint, bool tls,
                                std::string_view target);

}  // namespace paddock::policy

#pragma once

#include <string>
#include <vector>

#include "policy/profile.h"

namespace paddock::policy {

struct Decision {
  bool allowed = false;
  std::string rule;  // the one that decided; empty where none matched
};

// Whether anything at all may be sent to the endpoint.
Decision decide_connection(const Profile& profile, const Endpoint& endpoint);

// `methods` holds the request's own, and any that an override header names.
Decision decide_request(const Profile& profile, const Endpoint& endpoint, const Strings& methods,
                        std::string_view path);

// Whether the daemon must see each request: a credential, a method or path rule, or a model.
bool needs_inspection(const Profile& profile, const Endpoint& endpoint);

bool is_model_host(const Profile& profile, const Endpoint& endpoint);
bool covers(const std::vector<Rule>& rules, const Endpoint& endpoint);

// Whether an allowed name may lead to this address. `own` lists the host's own addresses.
bool may_dial(const Profile& profile, const Address& address, const std::vector<Address>& own);

// The narrowest host rule that allows the endpoint.
std::string rule_for(const Endpoint& endpoint);

}  // namespace paddock::policy

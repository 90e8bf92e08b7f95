#include "plan/key_notices.h"

#include <algorithm>

namespace paddock::plan {
namespace {

bool has_a_key_for(const std::vector<policy::Rule>& hosts, const egress::Vault& vault) {
  return std::any_of(vault.begin(), vault.end(), [&](const auto& entry) {
    const std::vector<policy::Rule>& own = entry.second.rules.hosts;
    return entry.second.in_use && std::ranges::find_first_of(own, hosts) != own.end();
  });
}

}  // namespace

Strings notices_of_keys(const egress::Vault& vault, bool has_placeholders) {
  Strings unset;
  Strings notices;
  for (const auto& [name, credential] : vault) {
    const policy::Credential& rules = credential.rules;
    if (!credential.in_use) {
      unset.push_back(rules.from.locator);
      if (!rules.advice.empty() && !has_a_key_for(rules.hosts, vault))
        notices.push_back(rules.advice);
    } else if (!credential.revoked && !credential.readings.empty()) {
      const Status valid = egress::check_not_expired(name, rules, *credential.readings.front());
      if (!valid) notices.push_back(valid.error().message);
    }
  }
  if (!has_placeholders && !unset.empty()) {
    notices.insert(notices.begin(),
                   fmt::format("the agent has no key: set one of {}", join(unset, ", ")));
  }
  return notices;
}

}  // namespace paddock::plan

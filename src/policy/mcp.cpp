#include "policy/mcp.h"

#include "policy/decision.h"
#include "policy/fields.h"

namespace paddock::policy {

void read_mcp(TomlTable& table, Mcp& mcp) {
  std::vector<Rule> hosts = mcp.hosts.value_or(std::vector<Rule>());
  table.list("hosts", hosts_into(hosts));
  if (table.has("hosts")) mcp.hosts = hosts;
}

bool may_serve_mcp(const Profile& profile, const Endpoint& endpoint) {
  if (profile.mcp.hosts) return covers(*profile.mcp.hosts, endpoint);
  return !profile.tools.empty() && (endpoint.port == 80 || endpoint.port == 443);
}

}  // namespace paddock::policy

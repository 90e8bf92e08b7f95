#include "policy/narrowing.h"

#include "policy/default_limits.h"
#include "policy/toml_json.h"

namespace paddock::policy {
namespace {

// So that each value is read and checked as a profile's is.
Result<Profile> profile_of_bounds(const contract::Bounds& bounds) {
  JsonObject budget;
  for (const auto& cap : contract::encode(bounds.budget)) {
    if (!cap.value().is_null()) budget[cap.key()] = cap.value();
  }
  JsonObject document;
  document["llm"] = std::move(budget);
  document["limits"] = contract::encode(bounds.narrow.limits);
  document["network"].emplace_object()["deny"] = to_json(bounds.narrow.deny);
  if (!bounds.narrow.tools.empty()) document["tools"] = contract::encode(bounds.narrow).at("tools");
  return combine({{"narrow", toml_from_json(document)}});
}

void take_network_away(Profile& profile) {
  profile.network = {};
  profile.pushes.clear();
  profile.credentials.clear();
  profile.integrations = {};
  profile.mcp.servers.clear();
  profile.storage.presign = false;
}

Strings lower_limits(Profile& profile, const Profile& wanted, bool in_service) {
  Strings too_high;
  const auto lower_one = [&]<class T>(const char* name, std::optional<T>& limit,
                                      const std::optional<T>& asked,
                                      std::type_identity_t<std::optional<T>> otherwise = {}) {
    const std::optional<T> most = limit ? limit : otherwise;
    if (asked && most && *asked > *most) {
      too_high.emplace_back(name);
    } else if (asked) {
      limit = asked;
    }
  };
  Limits& limits = profile.limits;
  lower_one("memory", limits.memory, wanted.limits.memory, default_memory());
  lower_one("cpus", limits.cpus, wanted.limits.cpus);
  lower_one("pids", limits.pids, wanted.limits.pids, default_pids);
  lower_one("disk", limits.disk, wanted.limits.disk);
  lower_one("output", limits.output, wanted.limits.output);
  lower_one("time", limits.time, wanted.limits.time);
  lower_one("idle", limits.idle, wanted.limits.idle,
            in_service ? default_idle_in_service : Duration::max());
  lower_one("max_turns", profile.llm.max_turns, wanted.llm.max_turns);
  lower_one("max_total_tokens", profile.llm.max_total_tokens, wanted.llm.max_total_tokens);
  lower_one("max_cost_usd", profile.llm.max_cost_usd, wanted.llm.max_cost_usd);
  return too_high;
}

}  // namespace

Result<Strings> narrow(Profile& profile, const contract::Bounds& bounds, bool in_service) {
  ASSIGN(Profile wanted, profile_of_bounds(bounds));
  if (bounds.narrow.no_network) take_network_away(profile);
  std::vector<Rule>& denied = profile.network.deny;
  denied.insert(denied.end(), wanted.network.deny.begin(), wanted.network.deny.end());
  for (ToolRule& rule : wanted.tools) rule.narrows = true;
  profile.tools.insert(profile.tools.end(), wanted.tools.begin(), wanted.tools.end());
  return lower_limits(profile, wanted, in_service);
}

}  // namespace paddock::policy

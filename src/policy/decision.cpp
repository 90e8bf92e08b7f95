#include "policy/decision.h"

#include <algorithm>

namespace paddock::policy {
namespace {

// Nobody can be asked, so an `ask` rule refuses.
template <class Refuses, class Grants>
Decision decide(const Network& network, const Endpoint& endpoint, Refuses refuses, Grants grants) {
  for (const auto* rules : {&network.deny, &network.ask}) {
    for (const Rule& rule : *rules) {
      if (rule.covers(endpoint) && refuses(rule)) return {false, rule.text()};
    }
  }
  for (const Rule& rule : network.allow) {
    if (rule.covers(endpoint) && grants(rule)) return {true, rule.text()};
  }
  return {};
}

}  // namespace

Decision decide_connection(const Profile& profile, const Endpoint& endpoint) {
  return decide(
      profile.network, endpoint, [](const Rule& rule) { return !rule.needs_request(); },
      [](const Rule&) { return true; });
}

Decision decide_request(const Profile& profile, const Endpoint& endpoint, const Strings& methods,
                        std::string_view path) {
  const auto named_by = [](const Rule& rule) {
    return [&rule](const std::string& method) {
      return rule.methods.empty() || contains(rule.methods, upper(method));
    };
  };
  return decide(
      profile.network, endpoint,
      [&](const Rule& rule) {
        return std::any_of(methods.begin(), methods.end(), named_by(rule)) &&
               path_may_match(rule.path, path);
      },
      [&](const Rule& rule) {
        return std::all_of(methods.begin(), methods.end(), named_by(rule)) &&
               path_surely_matches(rule.path, path);
      });
}

bool needs_inspection(const Profile& profile, const Endpoint& endpoint) {
  for (const auto& [name, credential] : profile.credentials) {
    if (credential.is_for_http() && covers(credential.hosts, endpoint)) return true;
  }
  const Decision whole_host = decide(
      profile.network, endpoint, [](const Rule&) { return true; },
      [](const Rule& rule) { return !rule.needs_request(); });
  return !whole_host.allowed || is_model_host(profile, endpoint);
}

bool is_model_host(const Profile& profile, const Endpoint& endpoint) {
  return endpoint.host == "api.anthropic.com" || covers(profile.llm.hosts, endpoint);
}

bool covers(const std::vector<Rule>& rules, const Endpoint& endpoint) {
  return std::any_of(rules.begin(), rules.end(),
                     [&](const Rule& rule) { return rule.covers(endpoint); });
}

bool may_dial(const Profile& profile, const Address& address, const std::vector<Address>& own) {
  if (is_public(address) && std::find(own.begin(), own.end(), address) == own.end()) return true;
  const auto& ranges = profile.network.private_ranges;
  return std::any_of(ranges.begin(), ranges.end(),
                     [&](const AddressRange& range) { return range.contains(address); });
}

std::string rule_for(const Endpoint& endpoint) {
  const bool web = endpoint.port == 80 || endpoint.port == 443;
  return format_endpoint(endpoint.host, web ? 0 : endpoint.port);
}

}  // namespace paddock::policy

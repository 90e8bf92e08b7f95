#include "policy/offers.h"

#include "policy/decision.h"

namespace paddock::policy {
namespace {

bool looks_public(const std::string& host) {
  if (const auto address = Address::parse(host)) return is_public(*address);
  const Strings labels = split(host, ".");
  const Strings private_endings{"arpa", "internal", "lan", "local", "localdomain", "localhost"};
  return labels.size() > 1 && !contains(private_endings, labels.back());
}

}  // namespace

std::string rule_to_offer(const Profile& profile, const Endpoint& endpoint) {
  const Decision decision = decide_connection(profile, endpoint);
  if (decision.allowed || decision.is_denied() || !looks_public(endpoint.host)) return "";
  return decision.suggestion;
}

}  // namespace paddock::policy

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/profile.h"
#include "policy/request.h"

namespace paddock::policy {

// Stands for a rule where `network.unlisted` has a person asked.
inline constexpr const char* unlisted_rule = "unlisted";

struct Decision {
  bool allowed = false;
  std::string rule;  // the one that decided; empty where none matched
  // Where none matched: an allow rule that would, if one can be written safely.
  std::string suggestion;

  // What still applies to an allowed attempt once its addresses are known.
  std::vector<Rule> denied_addresses;
  std::vector<RateLimit> rate_limits;
  // What a person must agree to first, if it is allowed.
  enum class Asks : std::uint8_t { Nothing, Host, Request };
  Asks asks = Asks::Nothing;
  std::vector<Rule> asked_addresses;

  // Where an allowed attempt may lead, deny rules apart.
  enum class Reach : std::uint8_t {
    Public,    // to public addresses and those of network.private
    Anywhere,  // to any address of its name, which the operator has chosen
    Loopback,  // to the host's loopback, whatever its name
  };
  Reach reach = Reach::Public;

  bool is_denied() const { return !allowed && !rule.empty(); }
  // The deny rule that keeps the attempt from this address, if any.
  const Rule* denial_at(const Address& address) const;
  // The ask rule that applies once the name has led to these addresses, if any.
  const Rule* ask_at(const std::vector<Address>& addresses) const;
  std::vector<RateLimit> limits_at(const std::vector<Address>& addresses) const;
};

// Whether anything at all may be sent to the endpoint.
Decision decide_connection(const Profile& profile, const Endpoint& endpoint);

Decision decide_request(const Profile& profile, const Endpoint& endpoint,
                        const RequestReadings& request);

// What holds for the request if its body proves to be a GraphQL query. Nothing where
// network.graphql_reads does not name it, or where another rule has decided.
std::optional<Decision> decide_graphql_read(const Profile& profile, const Endpoint& endpoint,
                                            const RequestReadings& request);

// For a URL that the daemon has presigned. Deny and ask rules apply, and nothing else does.
inline constexpr const char* presigned_rule = "storage.presign";
Decision decide_presigned(const Profile& profile, const Endpoint& endpoint,
                          const RequestReadings& request);

// For a port of network.forward, to which no rule applies.
Decision decide_forwarded();

// Why the daemon must see each request to the endpoint. Nothing means that it is tunnelled.
std::optional<std::string> reason_to_inspect(const Profile& profile, const Endpoint& endpoint);
bool needs_inspection(const Profile& profile, const Endpoint& endpoint);

// Whether the request names a method that no rule can allow.
bool has_unsupported_method(const RequestReadings& request);

// If the request may be a push that [git.push] limits: globs of the refs that it may update.
std::optional<Strings> pushable_refs(const Profile& profile, const Endpoint& endpoint,
                                     const RequestReadings& request);
bool limits_pushes(const Profile& profile, std::string_view host);

bool is_model_host(const Profile& profile, const Endpoint& endpoint);
bool covers(const std::vector<Rule>& rules, const Endpoint& endpoint);

// Whether an allowed name may lead to this address. `own` lists the host's own addresses.
bool may_dial(const Profile& profile, const Address& address, const std::vector<Address>& own);

// The narrowest host rule that allows the endpoint.
std::string rule_for(const Endpoint& endpoint);

// The hosts and ports that the profile grants anything on.
std::vector<Rule> granted_places(const Profile& profile);

// The IPv4 addresses that those name, which a jail must route to its gateway. None is loopback.
std::vector<AddressRange> granted_ipv4(const Profile& profile);

// A refusal in words.
struct Grounds {
  std::string reason;  // a stable word for programs
  std::string why;
  std::string rule;
  std::string fix;
};

// `allow_with` turns a rule into advice on how to add it.
Grounds grounds_of(const Decision& refusal,
                   const std::function<std::string(const std::string&)>& allow_with);
Grounds private_address_grounds(const Address& address);
Grounds unsupported_method_grounds();
Grounds unlisted_repository_grounds();

}  // namespace paddock::policy

#include "policy/decision.h"

#include <algorithm>
#include <array>

namespace paddock::policy {
namespace {

constexpr size_t max_suggested_path = 500;
constexpr std::uint16_t ssh_port = 22;

// Whether the rule covers the endpoint, or may turn out to once its name is resolved.
bool may_cover(const Rule& rule, const Endpoint& endpoint) {
  return rule.covers(endpoint) || (rule.covers_port(endpoint.port) && rule.addresses());
}

bool holds(const Rule& rule, const Address& address) {
  const auto range = rule.addresses();
  return range && (range->contains(address) || range->contains(behind_nat64(address)));
}

// Fills in all but the grant. `applies` judges a rule's methods and path.
template <class Applies>
Decision restrictions_on(const Profile& profile, const Endpoint& endpoint, Applies applies) {
  const auto literal = Address::parse(endpoint.host);
  const auto is_relevant = [&](const Rule& rule) {
    const bool elsewhere = literal && rule.addresses() && !holds(rule, *literal);
    return may_cover(rule, endpoint) && !elsewhere && applies(rule);
  };
  Decision decision;
  for (const Rule& rule : profile.network.deny) {
    if (!is_relevant(rule)) continue;
    if (literal || rule.covers(endpoint)) return {false, rule.text()};
    decision.denied_addresses.push_back(rule);
  }
  for (const Rule& rule : profile.network.ask) {
    if (!is_relevant(rule)) continue;
    if (!literal && !rule.covers(endpoint)) {
      decision.asked_addresses.push_back(rule);
    } else if (decision.asks != Decision::Asks::Request) {
      // Agreeing to a host does not cover a request that has a rule of its own.
      decision.asks = rule.needs_request() ? Decision::Asks::Request : Decision::Asks::Host;
      decision.allowed = true;
      decision.rule = rule.text();
    }
  }
  for (const RateLimit& limit : profile.network.rate_limits) {
    if (is_relevant(limit.rule)) decision.rate_limits.push_back(limit);
  }
  return decision;
}

Decision granted(Decision decision, std::string rule) {
  decision.allowed = true;
  decision.rule = std::move(rule);
  return decision;
}

Decision if_approved(Decision decision, Decision::Asks what) {
  decision.asks = what;
  return granted(std::move(decision), unlisted_rule);
}

bool is_listed(const Profile& profile, const Endpoint& endpoint) {
  return covers(granted_places(profile), endpoint);
}

const Rule* whole_host_grant(const Profile& profile, const Endpoint& endpoint) {
  for (const Rule& rule : profile.network.allow) {
    if (!rule.needs_request() && rule.covers(endpoint)) return &rule;
  }
  return nullptr;
}

std::string suggest_host(const Profile& profile, const Endpoint& endpoint) {
  return endpoint.port == ssh_port && limits_pushes(profile, endpoint.host) ? ""
                                                                            : rule_for(endpoint);
}

// The agent chose the path, so it must not read as a glob or a range, or need escaping.
std::string suggest_request(const Endpoint& endpoint, const RequestReadings& request) {
  std::string path = request.path() == "/" ? "/*" : request.path();
  if (path.ends_with('/')) path.pop_back();
  if (!is_word(request.path(), "/-._~%@:+=,;!$&()") || path.size() > max_suggested_path) return "";
  for (const std::string& place :
       {rule_for(endpoint), format_endpoint(endpoint.host, endpoint.port)}) {
    const auto rule =
        Rule::parse(fmt::format("{} {}{}", join(request.methods(), ","), place, path));
    if (rule && !rule->range && request.surely_match(*rule)) return rule->text();
  }
  return "";
}

}  // namespace

const Rule* Decision::denial_at(const Address& address) const {
  const auto found =
      std::ranges::find_if(denied_addresses, [&](const Rule& one) { return holds(one, address); });
  return found == denied_addresses.end() ? nullptr : &*found;
}

const Rule* Decision::ask_at(const std::vector<Address>& addresses) const {
  const Rule* found = nullptr;
  for (const Rule& one : asked_addresses) {
    const auto is_held = [&](const Address& address) { return holds(one, address); };
    if (std::ranges::any_of(addresses, is_held) && (found == nullptr || one.needs_request()))
      found = &one;
  }
  return found;
}

std::vector<RateLimit> Decision::limits_at(const std::vector<Address>& addresses) const {
  std::vector<RateLimit> limits = rate_limits;
  std::erase_if(limits, [&](const RateLimit& limit) {
    const auto is_held = [&](const Address& address) { return holds(limit.rule, address); };
    return limit.rule.addresses() && std::ranges::none_of(addresses, is_held);
  });
  return limits;
}

Decision decide_connection(const Profile& profile, const Endpoint& endpoint) {
  Decision decision =
      restrictions_on(profile, endpoint, [](const Rule& rule) { return !rule.needs_request(); });
  if (!decision.rule.empty()) return decision;
  if (const Rule* rule = whole_host_grant(profile, endpoint))
    return granted(decision, rule->text());
  for (const Rule& rule : profile.network.allow) {
    if (rule.covers(endpoint)) return granted(decision, rule.text());
  }
  for (const PushRule& entry : profile.pushes) {
    if (entry.repository.covers(endpoint)) return granted(decision, entry.text());
  }
  // Its requests are asked about one by one.
  for (const Rule& rule : profile.network.ask) {
    if (rule.covers(endpoint)) return granted(decision, rule.text());
  }
  std::string suggestion = suggest_host(profile, endpoint);
  if (profile.network.unlisted == "ask" && !suggestion.empty())
    return if_approved(decision, Decision::Asks::Host);
  return {.suggestion = std::move(suggestion)};
}

Decision decide_request(const Profile& profile, const Endpoint& endpoint,
                        const RequestReadings& request) {
  Decision decision =
      restrictions_on(profile, endpoint, [&](const Rule& rule) { return request.may_match(rule); });
  if (!decision.rule.empty()) return decision;
  bool host_is_known = false;
  for (const PushRule& entry : profile.pushes) {
    if (!entry.repository.covers(endpoint)) continue;
    if (entry.grants(request)) return granted(decision, entry.text());
    host_is_known = true;
  }
  for (const Rule& rule : profile.network.allow) {
    if (!rule.covers(endpoint)) continue;
    if (request.surely_match(rule)) return granted(decision, rule.text());
    host_is_known = true;
  }
  if (profile.network.unlisted == "ask")
    return if_approved(decision, host_is_known ? Decision::Asks::Request : Decision::Asks::Host);
  // Where narrower rules exist, the suggestion is as narrow as they are.
  return {.suggestion =
              host_is_known ? suggest_request(endpoint, request) : suggest_host(profile, endpoint)};
}

std::optional<Decision> decide_graphql_read(const Profile& profile, const Endpoint& endpoint,
                                            const RequestReadings& request) {
  if (request.methods() != Strings{"POST"}) return std::nullopt;
  for (const Rule& rule : profile.network.graphql_reads) {
    if (!rule.covers(endpoint) || !request.surely_match(rule)) continue;
    const std::string decided = decide_request(profile, endpoint, request).rule;
    if (!decided.empty() && decided != unlisted_rule) break;
    const auto applies = [&](const Rule& other) { return request.may_match(other); };
    return granted(restrictions_on(profile, endpoint, applies),
                   "graphql_reads: queries to " + rule.text());
  }
  return std::nullopt;
}

Decision decide_presigned(const Profile& profile, const Endpoint& endpoint,
                          const RequestReadings& request) {
  Decision decision =
      restrictions_on(profile, endpoint, [&](const Rule& rule) { return request.may_match(rule); });
  decision.rate_limits.clear();
  decision.reach = Decision::Reach::Anywhere;
  return decision.rule.empty() ? granted(decision, presigned_rule) : decision;
}

Decision decide_forwarded() {
  return {.allowed = true, .rule = "forward", .reach = Decision::Reach::Loopback};
}

std::optional<std::string> reason_to_inspect(const Profile& profile, const Endpoint& endpoint) {
  for (const auto& [name, credential] : profile.credentials) {
    if (credential.is_for_http() && covers(credential.hosts, endpoint)) {
      return fmt::format("the credential {} is for this host", name);
    }
  }
  if (is_model_host(profile, endpoint)) return "it serves a model API";
  if (limits_pushes(profile, endpoint.host)) return "git.push limits pushes to this host";

  const Decision narrow = restrictions_on(profile, endpoint, std::mem_fn(&Rule::needs_request));
  if (narrow.is_denied() || !narrow.denied_addresses.empty()) {
    return fmt::format("the deny rule \"{}\" has a method or path",
                       narrow.is_denied() ? narrow.rule : narrow.denied_addresses.front().text());
  }
  if (narrow.allowed || !narrow.asked_addresses.empty()) {
    return fmt::format("the ask rule \"{}\" has a method or path",
                       narrow.allowed ? narrow.rule : narrow.asked_addresses.front().text());
  }
  if (may_serve_mcp(profile, endpoint)) return "it may be sent MCP tool calls";
  const bool web = endpoint.port == 80 || endpoint.port == 443;
  const auto counts_requests = [&](const RateLimit& limit) {
    return web && limit.rule.covers(endpoint);
  };
  if (!narrow.rate_limits.empty() ||
      std::ranges::any_of(profile.network.rate_limits, counts_requests)) {
    return "a rate limit counts its requests";
  }
  const bool asked_whole = covers(profile.network.ask, endpoint) ||
                           (profile.network.unlisted == "ask" && !is_listed(profile, endpoint));
  if (whole_host_grant(profile, endpoint) == nullptr && !asked_whole)
    return "no rule allows the whole host";
  if (endpoint.port == 80) return "only the Host header of plain HTTP says which site is meant";
  return std::nullopt;
}

bool needs_inspection(const Profile& profile, const Endpoint& endpoint) {
  return reason_to_inspect(profile, endpoint).has_value();
}

// TRACE would hand back the request with its real credential.
bool has_unsupported_method(const RequestReadings& request) {
  return std::ranges::any_of(request.methods(), [](const std::string& method) {
    return method == "TRACE" || method == "TRACK" || method == "CONNECT";
  });
}

std::optional<Strings> pushable_refs(const Profile& profile, const Endpoint& endpoint,
                                     const RequestReadings& request) {
  if (!limits_pushes(profile, endpoint.host) || !request.may_name_receive_pack()) {
    return std::nullopt;
  }
  Strings refs;
  for (const PushRule& entry : profile.pushes) {
    if (entry.repository.covers(endpoint) && entry.grants(request)) {
      refs.insert(refs.end(), entry.refs.begin(), entry.refs.end());
    }
  }
  return refs;
}

bool limits_pushes(const Profile& profile, std::string_view host) {
  return std::ranges::any_of(profile.pushes,
                             [&](const PushRule& entry) { return entry.repository.host == host; });
}

bool is_model_host(const Profile& profile, const Endpoint& endpoint) {
  static const Strings providers{"api.anthropic.com", "api.openai.com",
                                 "generativelanguage.googleapis.com"};
  const auto names_it = [&](const std::string& glob) { return matches_glob(glob, endpoint.host); };
  return contains(providers, endpoint.host) || covers(profile.llm.hosts, endpoint) ||
         std::ranges::any_of(profile.llm.known_hosts, names_it);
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

std::vector<Rule> granted_places(const Profile& profile) {
  std::vector<Rule> places = profile.network.allow;
  places.insert(places.end(), profile.network.ask.begin(), profile.network.ask.end());
  for (const PushRule& entry : profile.pushes) places.push_back(entry.repository);
  return places;
}

std::vector<AddressRange> granted_ipv4(const Profile& profile) {
  const AddressRange loopback = *AddressRange::parse("127.0.0.0/8");
  std::vector<AddressRange> ranges;
  for (const Rule& rule : granted_places(profile)) {
    const auto range = rule.addresses();
    if (range && range->first.is_v4() && !loopback.contains(range->first)) ranges.push_back(*range);
  }
  std::sort(ranges.begin(), ranges.end());
  ranges.erase(std::unique(ranges.begin(), ranges.end()), ranges.end());
  return ranges;
}

Grounds grounds_of(const Decision& refusal,
                   const std::function<std::string(const std::string&)>& allow_with) {
  if (refusal.is_denied()) {
    return {"denied", fmt::format("the deny rule \"{}\" matches it", refusal.rule), refusal.rule,
            "remove that rule from the profile, and run again"};
  }
  return {"unlisted", "no rule allows it, and the default is deny", "",
          refusal.suggestion.empty() ? "" : allow_with(refusal.suggestion)};
}

Grounds private_address_grounds(const Address& address) {
  return {"private-address",
          fmt::format("it leads to {}, which is private or this machine's own", address.text()), "",
          fmt::format("add \"{}\" to network.private in the profile", address.text())};
}

Grounds unsupported_method_grounds() {
  return {"unsupported", "this method is never forwarded"};
}

Grounds unlisted_repository_grounds() {
  return {"push-denied", "git.push lists no branch of this repository", "",
          "list the repository and its branches under [git.push] in the profile, and run again"};
}

}  // namespace paddock::policy

#include "egress/judge.h"

namespace paddock::egress {
namespace {

constexpr size_t max_tallies = 20;

}  // namespace

Attempt Attempt::of(const http::Request& request) {
  return {{request.destination.host, request.destination.port},
          printable(shorten(request.method, 32)),
          printable(shorten(request.path(), 512))};
}

std::string Attempt::text() const {
  const std::string place = endpoint.host.empty() ? "a request" : policy::rule_for(endpoint);
  return method.empty() ? place : fmt::format("{} {}{}", method, place, path);
}

Refusal unreachable(const Error& error) {
  return {error.kind == Fault::Timeout ? 504 : 502, "unreachable", error.message};
}

Refusal unrecorded(const Error& error) {
  return {503, "unrecorded", error.message};
}

Refusal Judge::explain(const Attempt& attempt, const policy::Decision& decision) const {
  if (!decision.rule.empty()) {
    return {403, "denied", fmt::format("the deny rule \"{}\" matches it", decision.rule),
            decision.rule, "remove that rule from the profile, and run again"};
  }
  // Where narrower rules exist, the suggestion is as narrow as they are.
  std::string rule = policy::rule_for(attempt.endpoint);
  if (!attempt.method.empty() && policy::covers(profile_.network.allow, attempt.endpoint)) {
    Attempt exact = attempt;
    if (exact.path.ends_with('/')) exact.path += '*';
    const bool literal = !contains(attempt.path, "*") && policy::Rule::parse(exact.text());
    rule = literal ? exact.text() : "";
  }
  const std::string fix = name_.empty()
                              ? fmt::format("ask the operator to allow \"{}\"", rule)
                              : fmt::format("paddock allow {} {}", name_, shell_quote(rule));
  return {403, "unlisted", "no rule allows it, and the default is deny", "",
          rule.empty() ? "" : fix};
}

Task<Judge::Verdict> Judge::admit(Attempt attempt, policy::Decision decision) {
  if (!decision.allowed) co_return explain(attempt, decision);
  const auto resolved = co_await resolver_.resolve(attempt.endpoint.host);
  if (!resolved) co_return unreachable(resolved.error());

  std::vector<Address> addresses = resolved->addresses;
  std::erase_if(addresses, [&](const Address& address) {
    return !policy::may_dial(profile_, address, resolved->own);
  });
  if (addresses.empty()) {
    const std::string first = resolved->addresses.empty() ? "" : resolved->addresses[0].text();
    co_return Refusal{403, "private-address",
                      fmt::format("it leads to {}, which is private or this machine's own", first),
                      "", fmt::format("add \"{}\" to network.private in the profile", first)};
  }
  const JsonObject details{{"rule", decision.rule}};
  const std::string kind = attempt.method.empty() ? "net.tunnel" : "net.request";
  const Status recorded = co_await record(kind, attempt, details);
  if (!recorded) co_return unrecorded(recorded.error());
  co_return addresses;
}

Task<Status> Judge::record(std::string kind, const Attempt& attempt, JsonObject details) {
  JsonObject payload{{"host", attempt.endpoint.host}, {"port", attempt.endpoint.port}};
  if (!attempt.method.empty()) {
    payload["method"] = attempt.method;
    payload["path"] = attempt.path;
  }
  payload.insert(details.begin(), details.end());
  return timeline_.record(std::move(kind), std::move(payload));
}

Task<http::Response> Judge::refuse(Attempt attempt, Refusal refusal) {
  refusal.why = printable(shorten(refusal.why, 400));
  const bool failed = refusal.reason == "unreachable";
  const std::string key =
      attempt.endpoint.host.empty() ? attempt.text() : policy::rule_for(attempt.endpoint);
  if (!failed && (tallies_.size() < max_tallies || tallies_.contains(key))) {
    ++tallies_.try_emplace(key, Tally{refusal.why, refusal.fix}).first->second.count;
  }

  JsonObject details{{"reason", refusal.reason}, {"why", refusal.why}};
  std::string text = fmt::format("Paddock {} {}: {}.\n", failed ? "could not reach" : "refused",
                                 attempt.text(), refusal.why);
  if (!refusal.rule.empty()) details["rule"] = refusal.rule;
  if (!refusal.fix.empty()) {
    details["fix"] = refusal.fix;
    text += fmt::format("The user can allow it from outside the sandbox: {}\n", refusal.fix);
  }
  const std::string kind = failed ? "net.failed" : "net.refused";
  ignore(co_await record(kind, attempt, details));

  http::Response response =
      http::make_response(refusal.status, "text/plain; charset=utf-8", std::move(text));
  response.headers.add("Paddock-Refusal", refusal.reason);
  co_return response;
}

}  // namespace paddock::egress

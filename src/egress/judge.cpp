#include "egress/judge.h"

#include "policy/asks.h"
#include "policy/offers.h"

#include <algorithm>

namespace paddock::egress {
namespace {

using Reach = policy::Decision::Reach;

constexpr size_t max_tallies = 20;

// Its type tells a refusal from a server's reply, which could have any header.
class RefusalBody final : public http::Body {
 public:
  explicit RefusalBody(std::unique_ptr<http::Body> text) : text_(std::move(text)) {}
  Task<Result<std::string_view>> read() override { return text_->read(); }
  std::optional<std::uint64_t> length() const override { return text_->length(); }

 private:
  std::unique_ptr<http::Body> text_;
};

Refusal refusal_for(const policy::Verdict& verdict, const std::string& rule) {
  const std::map<std::string, int> statuses{{"too-many-approvals", 429}, {"unrecorded", 503}};
  const auto status = statuses.find(verdict.reason);
  return {status != statuses.end() ? status->second : 403, verdict.reason, verdict.why, rule};
}

Refusal rate_limited(const RateMeter::Excess& excess) {
  const std::string rule = excess.limit.rule.text();
  return {429,
          "rate-limited",
          fmt::format("the limit of {} on \"{}\" is used up; try again in {} s",
                      excess.limit.rate.text(), rule, excess.wait.count()),
          rule,
          "raise that limit under [network.rate_limits] in the profile, and run again",
          excess.wait};
}

}  // namespace

Refusal Refusal::of(policy::Grounds grounds, int status) {
  return {status, std::move(grounds.reason), std::move(grounds.why), std::move(grounds.rule),
          std::move(grounds.fix)};
}

Attempt Attempt::of(const http::Request& request) {
  const std::string& shown = request.path_without_secret;
  return {{request.destination.host, request.destination.port},
          printable(shorten(request.method, 32)),
          printable(shorten(shown.empty() ? request.path() : std::string_view(shown), 512))};
}

events::Target Attempt::target() const {
  return {.host = endpoint.host,
          .port = endpoint.port,
          .method = method,
          .path = method.empty() ? "" : path};
}

std::string Attempt::text() const {
  const std::string place = endpoint.host.empty() ? "a request" : policy::rule_for(endpoint);
  return method.empty() ? place : fmt::format("{} {}{}", method, place, path);
}

Refusal unreachable(const Error& error) {
  return {error.kind == Fault::Timeout ? 504 : 502, "unreachable", error.message};
}

Refusal frozen() {
  return {503, "frozen", "the sandbox is frozen"};
}

Refusal unrecorded(const Error& error) {
  return {503, "unrecorded", error.message};
}

Refusal Judge::explain(const policy::Decision& decision) const {
  return Refusal::of(policy::grounds_of(decision, [&](const std::string& rule) {
    return name_.empty() ? fmt::format("ask the operator to allow \"{}\"", rule)
                         : fmt::format("paddock allow {} {}", name_, shell_quote(rule));
  }));
}

// The addresses that may be dialled, or why the first of them may not.
Judge::Verdict Judge::screen(const http::Resolution& resolved,
                             const policy::Decision& decision) const {
  std::vector<Address> addresses = resolved.addresses;
  const bool only_public = decision.reach == Reach::Public;
  // Behind a proxy, outside names often have no address here. But "*" must not open up every name
  // that only the proxy knows, since those are the company's own.
  const auto rule = policy::Rule::parse(addresses.empty() && only_public ? decision.rule : "");
  if (addresses.empty() && resolved.by_proxy && !(rule && rule->host == "*")) return addresses;
  if (addresses.empty()) return unreachable(fail("its name has no address on this machine"));
  const auto is_barred = [&](const Address& address) {
    return decision.denial_at(address) != nullptr ||
           (only_public && !policy::may_dial(profile_, address, resolved.own));
  };
  const auto barred = std::find_if(addresses.begin(), addresses.end(), is_barred);
  if (barred == addresses.end()) return addresses;
  const Address first = *barred;
  std::erase_if(addresses, is_barred);
  // A proxy chooses among the addresses for itself.
  if (!addresses.empty() && !resolved.by_proxy) return addresses;
  const policy::Rule* denial = decision.denial_at(first);
  if (denial == nullptr) return Refusal::of(policy::private_address_grounds(first));
  Refusal refusal = explain({false, denial->text()});
  refusal.why = fmt::format("it leads to {}, and {}", first.text(), refusal.why);
  return refusal;
}

Task<policy::Verdict> Judge::consult(const Attempt& attempt, const std::string& rule,
                                     const policy::Ask* held, Cancellation& abandoned) {
  policy::Ask question =
      held != nullptr ? *held : policy::ask_about(profile_, attempt.endpoint, attempt.text(), rule);
  question.rule = rule;
  return gate_.ask(std::move(question), abandoned);
}

Task<> Judge::offer(policy::Endpoint endpoint, Cancellation& abandoned) {
  const std::string rule = policy::rule_to_offer(profile_, endpoint);
  if (!rule.empty()) co_await gate_.offer(rule, abandoned);
}

Task<Judge::Verdict> Judge::admit(Attempt attempt, policy::Decision decision,
                                  Cancellation& abandoned, const policy::Ask* held,
                                  RateMeter::Charge* charged) {
  using Asks = policy::Decision::Asks;
  if (!decision.allowed) co_return explain(decision);
  if (stands_in_ && decision.reach == Reach::Public && !attempt.method.empty() &&
      policy::is_model_host(profile_, attempt.endpoint))
    co_return std::vector<Address>();
  policy::Verdict answer{true};
  if (decision.asks != Asks::Nothing) {
    answer = co_await consult(attempt, decision.rule,
                              decision.asks == Asks::Request ? held : nullptr, abandoned);
    if (!answer.allowed) co_return refusal_for(answer, decision.rule);
  }
  Result<http::Resolution> resolved = http::Resolution{loopback_addresses()};
  if (decision.reach != Reach::Loopback)
    resolved = co_await resolver_.resolve(attempt.endpoint.host, this, &abandoned);
  if (!resolved) co_return unreachable(resolved.error());

  Verdict verdict = screen(*resolved, decision);
  const auto* addresses = std::get_if<std::vector<Address>>(&verdict);
  if (addresses == nullptr) co_return verdict;
  if (const policy::Rule* rule = decision.ask_at(*addresses);
      rule != nullptr && decision.asks < (rule->needs_request() ? Asks::Request : Asks::Host)) {
    decision.rule = rule->text();
    answer =
        co_await consult(attempt, decision.rule, rule->needs_request() ? held : nullptr, abandoned);
    if (!answer.allowed) co_return refusal_for(answer, decision.rule);
  }
  if (gate_.is_frozen()) co_return frozen();
  const RateMeter::Charge charge{decision.limits_at(*addresses), std::chrono::steady_clock::now()};
  if (const auto excess = meter_.take(charge)) co_return rate_limited(*excess);

  const events::NetAllowed details{.rule = decision.rule, .approval = answer.approval};
  const auto kind = attempt.method.empty() ? events::net_tunnel : events::net_request;
  const Status recorded = co_await record(kind, attempt, details);
  if (!recorded) {
    meter_.give_back(charge);
    co_return unrecorded(recorded.error());
  }
  if (charged != nullptr) *charged = charge;
  co_return verdict;
}

void Judge::settle(const RateMeter::Charge& charge, const http::Response& response) {
  if (dynamic_cast<const RefusalBody*>(response.body.get()) != nullptr) meter_.give_back(charge);
}

Task<http::Response> Judge::refuse(Attempt attempt, Refusal refusal) {
  refusal.why = printable(shorten(refusal.why, 400));
  const bool failed = refusal.reason == "unreachable";
  const std::string key =
      attempt.endpoint.host.empty() ? attempt.text() : policy::rule_for(attempt.endpoint);
  if (!failed && (tallies_.size() < max_tallies || tallies_.contains(key))) {
    ++tallies_.try_emplace(key, Tally{refusal.why, refusal.fix}).first->second.count;
  }

  const events::NetRefused details{
      .reason = refusal.reason, .why = refusal.why, .rule = refusal.rule, .fix = refusal.fix};
  std::string text = fmt::format("Paddock {} {}: {}.\n", failed ? "could not reach" : "refused",
                                 attempt.text(), refusal.why);
  if (!refusal.fix.empty()) {
    text += fmt::format("The user can allow it from outside the sandbox: {}\n", refusal.fix);
  }
  const auto kind = failed ? events::net_failed : events::net_refused;
  ignore(co_await record(kind, attempt, details));
  // Only what the profile or a person forbade tells of an agent that is off course.
  if (refusal.status == 403 || refusal.status == 429) {
    if (refusal.reason != "withdrawn") gate_.count_refusal();
  }

  http::Response response =
      http::make_response(refusal.status, "text/plain; charset=utf-8", std::move(text));
  response.headers.add("Paddock-Refusal", refusal.reason);
  if (refusal.retry_after > 0s) {
    response.headers.add("Retry-After", std::to_string(refusal.retry_after.count()));
  }
  if (!failed) response.body = std::make_unique<RefusalBody>(std::move(response.body));
  co_return response;
}

}  // namespace paddock::egress

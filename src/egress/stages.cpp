#include "egress/stages.h"

#include <algorithm>

#include "egress/graphql_gate.h"
#include "egress/push_gate.h"
#include "policy/asks.h"

namespace paddock::egress {
namespace {

constexpr size_t max_held_bytes = 64 * mib;  // of one jail

bool may_ask_about_request(const policy::Decision& decision) {
  return decision.allowed &&
         (decision.asks == policy::Decision::Asks::Request ||
          std::ranges::any_of(decision.asked_addresses, &policy::Rule::needs_request));
}

policy::RequestReadings readings_of(const http::Request& request) {
  policy::RequestReadings readings(request.method, request.target);
  for (const auto& [name, value] : request.headers) readings.add_header(name, value);
  return readings;
}

std::optional<Refusal> unsupported(const policy::RequestReadings& readings) {
  if (policy::has_unsupported_method(readings)) {
    return Refusal::of(policy::unsupported_method_grounds(), 405);
  }
  return std::nullopt;
}

Error too_large_to_wait() {
  return fail(Fault::TooLarge,
              "it needs approval, and may wait with at most {}, or {} for all of a jail's requests",
              format_size(policy::max_asked_body), format_size(max_held_bytes));
}

}  // namespace

PolicyStage::PolicyStage(Judge& judge, http::Handler& next, Workers& workers)
    : judge_(judge), next_(next), workers_(workers), memory_(max_held_bytes, too_large_to_wait()) {}

Task<Result<policy::Ask>> PolicyStage::hold(http::Request& request, bool only_reads,
                                            http::Allowance::Share& counted) {
  std::string body;
  // A WebSocket's body is its frames, which come only after the handshake.
  if (!request.is_websocket) {
    auto whole = co_await http::hold_whole(request.body.get(), policy::max_asked_body, counted);
    if (!whole && whole.error().kind == Fault::TooLarge) co_return too_large_to_wait();
    CO_ASSIGN(body, std::move(whole));
  }
  if (request.body && !request.body->trailers().empty())
    co_return fail(Fault::Invalid, "a request's trailers are not forwarded");
  const http::Destination& to = request.destination;
  policy::HeldRequest held{{to.host, to.port},
                           to.tls,
                           request.method,
                           request.target,
                           {},
                           body,
                           only_reads && !request.is_websocket};
  for (const auto& [name, value] : request.headers) held.headers.emplace_back(name, value);
  const policy::Profile profile = judge_.profile();
  const auto describe = [&] { return policy::ask_about(profile, held, ""); };
  policy::Ask question = co_await workers_.run(describe);
  if (request.body && !request.is_websocket) request.body = http::string_body(std::move(body));
  co_return question;
}

Task<http::Response> PolicyStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  http::Allowance::Share counted(memory_);
  const policy::RequestReadings readings = readings_of(request);
  auto as_read = policy::decide_graphql_read(judge_.profile(), attempt.endpoint, readings);
  if (as_read) {
    const Status only_reads = co_await check_graphql_read(request, counted);
    if (only_reads) co_return co_await enforce(std::move(request), *as_read, next_);
    if (only_reads.error().kind != Fault::Denied) {
      const Refusal refusal{400, "malformed", only_reads.error().message, as_read->rule};
      co_return co_await judge_.refuse(attempt, refusal);
    }
  }
  policy::Decision decision = policy::decide_request(judge_.profile(), attempt.endpoint, readings);
  // Plain HTTP through the proxy names its host only here.
  if (!decision.allowed && !decision.is_denied()) {
    co_await judge_.offer(attempt.endpoint, *request.abandoned);
    decision = policy::decide_request(judge_.profile(), attempt.endpoint, readings);
  }
  co_return co_await enforce(std::move(request), decision, next_);
}

Task<http::Response> PolicyStage::enforce(http::Request request, policy::Decision decision,
                                          http::Handler& next) {
  const Attempt attempt = Attempt::of(request);
  const policy::RequestReadings readings = readings_of(request);
  const policy::Profile& profile = judge_.profile();
  if (const auto refusal = unsupported(readings); refusal && decision.allowed) {
    co_return co_await judge_.refuse(attempt, *refusal);
  }

  events::GitPush push;
  const auto refs = policy::pushable_refs(profile, attempt.endpoint, readings);
  if (refs && !decision.is_denied()) {
    if (request.body && request.body->length() != 0) {
      auto checked = co_await check_push(judge_, request, *refs);
      if (auto* reply = std::get_if<http::Response>(&checked)) co_return std::move(*reply);
      push = std::move(std::get<events::GitPush>(checked));
    } else if (!decision.allowed && refs->empty()) {
      // The usual advice, to allow the request, would not let the push through.
      const Refusal refusal = Refusal::of(policy::unlisted_repository_grounds());
      co_return co_await judge_.refuse(attempt, refusal);
    }
  }

  http::Allowance::Share counted(memory_);
  Result<policy::Ask> held = policy::Ask();
  if (may_ask_about_request(decision)) {
    const bool only_reads =
        readings.methods() == Strings{"GET"} || readings.methods() == Strings{"HEAD"};
    held = co_await hold(request, only_reads, counted);
  }
  if (!held) {
    const bool too_large = held.error().kind == Fault::TooLarge;
    const Refusal refusal{too_large ? 413 : 400, too_large ? "too-large" : "malformed",
                          held.error().message, decision.rule};
    co_return co_await judge_.refuse(attempt, refusal);
  }
  RateMeter::Charge charge;
  Judge::Verdict verdict =
      co_await judge_.admit(attempt, decision, *request.abandoned, &*held, &charge);
  if (push.count > 0 && !std::holds_alternative<Refusal>(verdict)) {
    const Status recorded = co_await judge_.record(events::git_push, attempt, push);
    if (!recorded) verdict = unrecorded(recorded.error());
  }
  http::Response response;
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
    response = co_await judge_.refuse(attempt, *refusal);
  } else {
    request.destination.addresses = std::move(std::get<0>(verdict));
    request.headers.remove_hop_by_hop();
    response = co_await next.handle(std::move(request));
  }
  judge_.settle(charge, response);
  co_return response;
}

Task<http::Response> SendStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  auto response = co_await upstream_.send(std::move(request), pool_);
  if (response) co_return std::move(*response);
  const Error& error = response.error();
  const Refusal refusal =
      error.kind == Fault::Invalid ? Refusal{400, "malformed", error.message} : unreachable(error);
  co_return co_await judge_.refuse(attempt, refusal);
}

}  // namespace paddock::egress

#include "egress/stages.h"

#include "egress/push_gate.h"

namespace paddock::egress {
namespace {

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

}  // namespace

Task<http::Response> PolicyStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  const policy::RequestReadings readings = readings_of(request);
  const policy::Profile& profile = judge_.profile();
  const policy::Decision decision = policy::decide_request(profile, attempt.endpoint, readings);
  if (const auto refusal = unsupported(readings); refusal && decision.allowed) {
    co_return co_await judge_.refuse(attempt, *refusal);
  }

  JsonObject push;
  const auto refs = policy::pushable_refs(profile, attempt.endpoint, readings);
  if (refs && !decision.is_denied()) {
    if (request.body && request.body->length() != 0) {
      auto checked = co_await check_push(judge_, request, *refs);
      if (auto* reply = std::get_if<http::Response>(&checked)) co_return std::move(*reply);
      push = std::move(std::get<JsonObject>(checked));
    } else if (!decision.allowed && refs->empty()) {
      // The usual advice, to allow the request, would not let the push through.
      const Refusal refusal = Refusal::of(policy::unlisted_repository_grounds());
      co_return co_await judge_.refuse(attempt, refusal);
    }
  }

  RateMeter::Charge charge;
  Judge::Verdict verdict = co_await judge_.admit(attempt, decision, &charge);
  if (!push.empty() && !std::holds_alternative<Refusal>(verdict)) {
    const Status recorded = co_await judge_.record("git.push", attempt, push);
    if (!recorded) verdict = unrecorded(recorded.error());
  }
  http::Response response;
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
    response = co_await judge_.refuse(attempt, *refusal);
  } else {
    request.destination.addresses = std::move(std::get<0>(verdict));
    request.headers.remove_hop_by_hop();
    response = co_await next_.handle(std::move(request));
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

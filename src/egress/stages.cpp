#include "egress/stages.h"

namespace paddock::egress {
namespace {

// Many servers act on these in place of the request's own method.
Strings methods_of(const http::Request& request) {
  const Strings overrides{"x-http-method-override", "x-http-method", "x-method-override"};
  Strings methods{request.method};
  for (const auto& [name, value] : request.headers) {
    if (contains(overrides, replace_all(lower(name), "_", "-"))) methods.push_back(value);
  }
  if (std::string field = request.query("_method"); !field.empty()) methods.push_back(field);
  return methods;
}

std::optional<Refusal> unsupported(const http::Request& request) {
  // TRACE would hand back the request with its real credential.
  if (contains(Strings{"TRACE", "TRACK", "CONNECT"}, upper(request.method))) {
    return Refusal{405, "unsupported", "this method is never forwarded"};
  }
  if (contains(lower(request.headers.get("upgrade")), "websocket")) {
    return Refusal{501, "unsupported", "WebSocket works only on hosts that are tunnelled"};
  }
  return std::nullopt;
}

}  // namespace

Task<http::Response> PolicyStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  const policy::Decision decision = policy::decide_request(judge_.profile(), attempt.endpoint,
                                                           methods_of(request), request.path());
  if (const auto refusal = unsupported(request); refusal && decision.allowed) {
    co_return co_await judge_.refuse(attempt, *refusal);
  }
  Judge::Verdict verdict = co_await judge_.admit(attempt, decision);
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
    co_return co_await judge_.refuse(attempt, *refusal);
  }
  request.destination.addresses = std::move(std::get<0>(verdict));
  request.headers.remove_hop_by_hop();
  co_return co_await next_.handle(std::move(request));
}

Task<http::Response> SendStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  auto response = co_await upstream_.send(std::move(request), pool_);
  if (response) co_return std::move(*response);
  const Refusal refusal = unreachable(response.error());
  co_return co_await judge_.refuse(attempt, refusal);
}

}  // namespace paddock::egress

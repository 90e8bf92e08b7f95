#include "e2b/front.h"

#include "e2b/pausing.h"
#include "e2b/refusals.h"

namespace paddock::e2b {
namespace {

struct Match {
  const Route* route = nullptr;
  Strings parameters;
};

std::int64_t port_addressed_by(const http::Request& request) {
  if (!request.headers.has("e2b-sandbox-id")) return control_plane;
  const std::int64_t port = parse_number(request.headers.get("e2b-sandbox-port")).value_or(0);
  return port == 0 ? envd_port : port;
}

Match find_route(const config::DaemonConfig& config, const http::Request& request) {
  for (const Route& route : all_routes()) {
    if (route.claims && route.claims(config, request)) return {&route};
  }
  const std::int64_t port = port_addressed_by(request);
  const Strings segments = split(request.path(), "/");
  for (const Route& route : all_routes()) {
    if (route.claims || route.port != port || route.method != request.method) continue;
    if (auto parameters = contract::Operation{.path = route.path}.match(segments))
      return {&route, std::move(*parameters)};
  }
  return {};
}

RawReply answer_inside(const Route* route, Call& call) {
  CO_TRY(co_await make_ready(call));
  co_return co_await route->answer(call);
}

}  // namespace

Task<Result<Pass>> Front::authenticate(const Route* route, const http::Request& request) const {
  if (route != nullptr && route->authenticate)
    co_return co_await route->authenticate(backend(), request);
  // No page can send a token without asking first, and that is never granted. This is a second bar.
  if (request.headers.has("origin"))
    co_return fail(Fault::Denied, "this port takes no requests from a browser's pages");
  if (port_addressed_by(request) == control_plane)
    co_return pass_by_key(backend().facilities.config, request);
  const TokenKind kind = route != nullptr ? route->token : TokenKind::Access;
  co_return co_await pass_by_headers(backend(), request, kind);
}

RawReply Front::dispatch(http::Request request) {
  CO_TRY(check_welcome());
  Match match = find_route(backend().facilities.config, request);
  const Result<Pass> pass = co_await authenticate(match.route, request);
  // To ask after a sandbox that has gone is no failed login.
  if (!pass && pass.error().kind != Fault::Denied) co_return pass.error();
  CO_TRY(log_in(pass ? Result<api::Identity>(pass->identity) : pass.error()));
  if (match.route == nullptr) co_return refusal_of(request);
  Answer answer = match.route->answer;
  if (!pass->sandbox.empty()) {
    match.parameters.insert(match.parameters.begin(), pass->sandbox);
    answer = std::bind_front(answer_inside, match.route);
  }
  // An operator's rights over other callers' sandboxes are for the control API.
  contract::Operation operation = match.route->counts_as;
  operation.for_operators = false;
  co_return co_await perform(operation, answer, std::move(request), std::move(match.parameters));
}

Task<http::Response> Front::handle(http::Request request) {
  const Shape shape = shape_of(request);
  const bool is_for_code = port_addressed_by(request) == interpreter_port;
  auto response = co_await dispatch(std::move(request));
  if (response) co_return std::move(*response);
  http::Response refusal = error_response(response.error(), shape);
  // Of most refusals there, the SDK shows only the status line.
  if (is_for_code) refusal.reason = shorten(printable(response.error().message), 1000);
  co_return refusal;
}

}  // namespace paddock::e2b

#include "api/ports/proxy.h"
#include "e2b/hosts.h"
#include "e2b/routes.h"

namespace paddock::e2b {
namespace {

std::int64_t port_in(const http::Request& request) {
  return parse_number(request.headers.get("e2b-sandbox-port")).value_or(0);
}

bool is_for_a_server(const config::DaemonConfig& /*config*/, const http::Request& request) {
  const std::int64_t port = port_in(request);
  return request.headers.has("e2b-sandbox-id") && port != 0 && port != envd_port &&
         port != interpreter_port;
}

RawReply reach_server(Call& call) {
  const std::int64_t port = port_in(call.request);
  if (port > UINT16_MAX) co_return fail(Fault::Invalid, "E2b-Sandbox-Port is no port");
  const api::ports::Pass pass = api::ports::Pass::of(call.identity, call.parameters[0]);
  co_await withhold_tokens(call.backend, pass.sandbox, call.request.headers);
  call.request.headers.remove("host");
  co_return co_await call.backend.ports.forward(pass, static_cast<std::uint16_t>(port),
                                                std::move(call.request), "");
}

}  // namespace

Routes port_routes() {
  return {{.counts_as = api::ports::reach_port,
           .answer = reach_server,
           .token = TokenKind::Traffic,
           .claims = is_for_a_server}};
}

}  // namespace paddock::e2b

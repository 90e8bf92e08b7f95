#include "api/endpoints.h"
#include "api/ports/pages.h"
#include "api/ports/proxy.h"
#include "base/log.h"

namespace paddock::api {
namespace {

constexpr std::int64_t max_shared_seconds = std::chrono::seconds(7 * 24h).count();

Reply<contract::SharedPort> share_port(Call& call, const contract::PortSharing& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  if (!call.facilities.config.ports.listen)
    co_return fail(Fault::Conflict, "this daemon has no proxy for ports; set [ports] listen");
  if (request.expires_in < 1 || request.expires_in > max_shared_seconds)
    co_return fail(Fault::Invalid, "expires_in must be from 1 to {} seconds", max_shared_seconds);
  CO_TRY(supervisor::check_not_companion(record));
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  CO_TRY(ports::check_port(sandbox.profile, request.port));
  ports::Pass pass = ports::Pass::of(call.identity, record.id);
  pass.port = request.port;
  pass.expires_at = now_ms() + (request.expires_in * 1000);
  co_return ports::share(call.backend, pass);
}

}  // namespace

Endpoints port_routes() {
  return {serve(routes::share_port, share_port)};
}

}  // namespace paddock::api

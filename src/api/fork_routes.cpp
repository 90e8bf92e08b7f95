#include "api/endpoints.h"
#include "api/views.h"
#include "operations/fork.h"

namespace paddock::api {
namespace {

Reply<contract::Forked> fork(Call& call, const contract::Fork& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const std::string& name = request.name;
  if (!call.may_touch(name))
    co_return fail(Fault::Denied, "the token does not reach a sandbox of that name");
  CO_ASSIGN(const auto source, Sandbox::from(record));
  CO_ASSIGN(const auto made,
            co_await operations::fork_sandbox(call.facilities, call.lifecycle.factory, source, name,
                                              request.at));
  co_return contract::Forked{view(made.record), made.from.exact, made.left_out};
}

}  // namespace

Endpoints fork_routes() {
  return {serve(routes::fork, fork)};
}

}  // namespace paddock::api

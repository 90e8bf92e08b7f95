#include "api/endpoints.h"
#include "api/views.h"
#include "base/crypto.h"
#include "operations/replay.h"

namespace paddock::api {
namespace {

Reply<contract::Sandbox> create_replay(Call& call, const contract::Replay& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  std::string name = request.name;
  if (name.empty())
    name = fmt::format("{}-replay-{}", record.name.substr(0, 48), hex(random_bytes(3)));
  if (!call.may_touch(name))
    co_return fail(Fault::Denied, "the token does not reach a sandbox of that name");
  CO_ASSIGN(const auto made,
            co_await operations::create_replay(call.facilities, call.lifecycle.factory, record,
                                               name, request.run));
  co_return view(made);
}

Reply<contract::ReplayReport> report(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  co_return co_await operations::report_replay(call.facilities, record);
}

}  // namespace

Endpoints replay_routes() {
  return {serve(routes::create_replay, create_replay), serve(routes::get_replay, report)};
}

}  // namespace paddock::api

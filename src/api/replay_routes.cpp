#include "api/call.h"
#include "api/views.h"
#include "base/crypto.h"
#include "operations/replay.h"

namespace paddock::api {
namespace {

Reply create_replay(Call& call) {
  const std::vector<Call::Field> fields{{"name", boost::json::kind::string},
                                        {"run", boost::json::kind::int64}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto record, co_await call.sandbox());
  std::string name = text_of(body, "name");
  if (name.empty())
    name = fmt::format("{}-replay-{}", record.name.substr(0, 48), hex(random_bytes(3)));
  if (!call.may_touch(name))
    co_return fail(Fault::Denied, "the token does not reach a sandbox of that name");
  CO_ASSIGN(const auto made,
            co_await operations::create_replay(call.facilities, call.lifecycle.factory, record,
                                               name, number_of(body, "run", 1)));
  co_return json_response(view(made), 201);
}

Reply report(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const JsonObject found, co_await operations::report_replay(call.facilities, record));
  co_return json_response(found);
}

}  // namespace

std::vector<Route> replay_routes() {
  return {{"POST", "/v1/sandboxes/*/replays", create_replay},
          {"GET", "/v1/sandboxes/*/replay", report}};
}

}  // namespace paddock::api

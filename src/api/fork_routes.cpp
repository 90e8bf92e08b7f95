#include "api/call.h"
#include "api/views.h"
#include "operations/fork.h"

namespace paddock::api {
namespace {

Reply fork(Call& call) {
  const std::vector<Call::Field> fields{{"name", boost::json::kind::string},
                                        {"at", boost::json::kind::string}};
  CO_ASSIGN(const Json body, co_await call.json(fields));
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const std::string name = text_of(body, "name");
  if (!call.may_touch(name))
    co_return fail(Fault::Denied, "the token does not reach a sandbox of that name");
  CO_ASSIGN(const auto source, Sandbox::from(record));
  CO_ASSIGN(const auto made,
            co_await operations::fork_sandbox(call.facilities, call.lifecycle.factory, source, name,
                                              text_of(body, "at")));
  JsonObject shown = view(made.record);
  shown["exact"] = made.from.exact;
  co_return json_response(shown, 201);
}

}  // namespace

std::vector<Route> fork_routes() {
  return {{"POST", "/v1/sandboxes/*/fork", fork}};
}

}  // namespace paddock::api

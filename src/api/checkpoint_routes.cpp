#include "api/call.h"
#include "base/crypto.h"
#include "base/log.h"
#include "checkpoints/checkpoints.h"

namespace paddock::api {
namespace {

JsonObject checkpoint_view(const store::Checkpoint& checkpoint) {
  return {{"id", fmt::format("c{}", checkpoint.number)},
          {"kind", checkpoint.kind},
          {"turn", checkpoint.turn},
          {"time", format_time(checkpoint.time)},
          {"exact", checkpoint.exact},
          {"tree", hex(checkpoint.tree)}};
}

Reply list_checkpoints(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  CO_ASSIGN(const auto found,
            co_await call.facilities.store.call(store::list_checkpoints, record.id));
  JsonArray shown;
  for (const store::Checkpoint& checkpoint : found) shown.push_back(checkpoint_view(checkpoint));
  Json under_way;
  if (const auto progress = call.facilities.checkpoints.progress_of(record.id))
    under_way = JsonObject{{"files", progress->files}, {"bytes", progress->bytes}};
  co_return json_response(JsonObject{{"checkpoints", std::move(shown)},
                                     {"excluded", to_json(sandbox.profile.checkpoints.excluded())},
                                     {"under_way", std::move(under_way)}});
}

Reply take(Call& call) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  CO_ASSIGN(const auto sandbox, Sandbox::from(record));
  if (!checkpoints::Checkpoints::covers(sandbox))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints", record.name);
  const std::string kind = "manual";
  CO_ASSIGN(const auto taken, co_await call.facilities.checkpoints.take(sandbox, kind));
  co_return json_response(checkpoint_view(taken), 201);
}

}  // namespace

std::vector<Route> checkpoint_routes() {
  return {{"GET", "/v1/sandboxes/*/checkpoints", list_checkpoints},
          {"POST", "/v1/sandboxes/*/checkpoints", take}};
}

}  // namespace paddock::api

#include <algorithm>

#include "api/call.h"
#include "config/daemon_config.h"
#include "snapshots/snapshots.h"

namespace paddock::api {
namespace {

// A service's caller has to do with those that its profiles use, and with leftovers.
bool concerns(const Call& call, const std::string& name) {
  const config::DaemonConfig& config = call.facilities.config;
  if (!config.is_service() || !config.snapshots.contains(name)) return true;
  return std::ranges::any_of(config.profiles, [&](const auto& entry) {
    const auto profile = policy::combine(entry.second);
    return profile && profile->files.snapshot == name && config.granted(call.owner, entry.first);
  });
}

Reply list_snapshots(Call& call) {
  snapshots::Snapshots& snapshots = call.backend.snapshots;
  CO_TRY(co_await call.backend.reload_snapshots());
  JsonArray shown;
  for (const std::string& name : snapshots.names()) {
    if (!concerns(call, name)) continue;
    JsonObject one = snapshots.view(name);
    if (!call.facilities.config.snapshots.contains(name)) one["output"] = "";
    shown.push_back(std::move(one));
  }
  co_return json_response(JsonObject{{"snapshots", std::move(shown)}});
}

Reply build(Call& call) {
  const std::string& name = call.parameters[0];
  if (!concerns(call, name))
    co_return fail(Fault::Denied, "none of your profiles uses that snapshot");
  CO_TRY(co_await call.backend.reload_snapshots());
  CO_TRY(co_await call.backend.snapshots.build(name));
  co_return json_response(call.backend.snapshots.view(name));
}

Reply remove_snapshot(Call& call) {
  const std::string& name = call.parameters[0];
  if (call.facilities.config.is_service() && call.facilities.config.snapshots.contains(name))
    co_return fail(Fault::Denied, "the operator must first take it out of the configuration");
  CO_TRY(co_await call.backend.snapshots.remove(name));
  co_return empty_response();
}

}  // namespace

std::vector<Route> snapshot_routes() {
  return {{"GET", "/v1/snapshots", list_snapshots},
          {"POST", "/v1/snapshots/*/build", build},
          {"DELETE", "/v1/snapshots/*", remove_snapshot}};
}

}  // namespace paddock::api

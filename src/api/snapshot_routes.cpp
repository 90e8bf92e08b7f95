#include <algorithm>

#include "api/endpoints.h"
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

Reply<contract::Snapshots> list_snapshots(Call& call) {
  snapshots::Snapshots& snapshots = call.backend.snapshots;
  CO_TRY(co_await call.backend.reload_snapshots());
  contract::Snapshots shown;
  for (const std::string& name : snapshots.names()) {
    if (!concerns(call, name)) continue;
    contract::Snapshot one = snapshots.view(name);
    if (!call.facilities.config.snapshots.contains(name)) one.output.clear();
    shown.snapshots.push_back(std::move(one));
  }
  co_return shown;
}

Reply<contract::Snapshot> build(Call& call) {
  const std::string& name = call.parameters[0];
  if (!concerns(call, name))
    co_return fail(Fault::Denied, "none of your profiles uses that snapshot");
  CO_TRY(co_await call.backend.reload_snapshots());
  CO_TRY(co_await call.backend.snapshots.build(name));
  co_return call.backend.snapshots.view(name);
}

Reply<Nothing> remove_snapshot(Call& call) {
  const std::string& name = call.parameters[0];
  if (call.facilities.config.is_service() && call.facilities.config.snapshots.contains(name))
    co_return fail(Fault::Denied, "the operator must first take it out of the configuration");
  CO_TRY(co_await call.backend.snapshots.remove(name));
  co_return nothing;
}

}  // namespace

Endpoints snapshot_routes() {
  return {serve(routes::list_snapshots, list_snapshots), serve(routes::build_snapshot, build),
          serve(routes::remove_snapshot, remove_snapshot)};
}

}  // namespace paddock::api

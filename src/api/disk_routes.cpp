#include "api/endpoints.h"
#include "api/operators.h"
#include "operations/disk/census.h"
#include "operations/disk/prune.h"

namespace paddock::api {
namespace {

Reply<contract::DiskUsage> show_disk_usage(Call& call, const contract::DiskQuery& request) {
  CO_ASSIGN(const Strings owners, co_await owners_in_view(call, request.all));
  contract::DiskUsage usage;
  if (owners.size() == 1) usage.max_bytes = call.facilities.config.max_disk_of(call.owner);
  for (const std::string& owner : owners) {
    CO_ASSIGN(const auto census, co_await operations::take_census(call.facilities, owner));
    usage.bytes += census.bytes();
    usage.linked_bytes += census.linked_bytes;
    for (const operations::Census::Part& part : census.parts) {
      contract::DiskPart& shown = usage.parts.emplace_back(part.shown);
      if (shown.sandbox) shown.sandbox = name_seen_by(call, owner, *shown.sandbox);
      if (call.facilities.config.is_service()) shown.caller = owner;
    }
  }
  co_return usage;
}

Reply<contract::Pruned> prune_disk(Call& call, const contract::Pruning& request) {
  return operations::prune(call.facilities, call.lifecycle, call.owner, request);
}

}  // namespace

Endpoints disk_routes() {
  return {serve(routes::get_disk_usage, show_disk_usage), serve(routes::prune, prune_disk)};
}

}  // namespace paddock::api

#include "api/endpoints.h"
#include "operations/disk/census.h"
#include "operations/disk/prune.h"

namespace paddock::api {
namespace {

Reply<contract::DiskUsage> show_disk_usage(Call& call) {
  CO_ASSIGN(const auto census, co_await operations::take_census(call.facilities, call.owner));
  contract::DiskUsage usage{.bytes = census.bytes(), .linked_bytes = census.linked_bytes};
  for (const operations::Census::Part& part : census.parts) usage.parts.push_back(part.shown);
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

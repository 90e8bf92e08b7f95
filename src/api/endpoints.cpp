#include "api/endpoints.h"

namespace paddock::api {

const Endpoints& all_endpoints() {
  static const Endpoints endpoints = [] {
    Endpoints list;
    for (const auto& group :
         {sandbox_routes(),    process_routes(),  budget_routes(),   price_routes(),
          history_routes(),    approval_routes(), audit_routes(),    dashboard_routes(),
          event_routes(),      file_routes(),     mcp_routes(),      contract_routes(),
          checkpoint_routes(), change_routes(),   apply_routes(),    fork_routes(),
          replay_routes(),     snapshot_routes(), transfer_routes(), trigger_routes(),
          disk_routes(),       port_routes(),     command_routes()}) {
      list.insert(list.end(), group.begin(), group.end());
    }
    return list;
  }();
  return endpoints;
}

std::string describe_endpoints() {
  std::vector<contract::Documented> documented;
  for (const Endpoint& endpoint : all_endpoints()) documented.push_back(endpoint.route);
  return contract::openapi_of(documented);
}

}  // namespace paddock::api

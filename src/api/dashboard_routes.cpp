#include "api/call.h"

namespace paddock::api {

std::vector<Route> dashboard_routes() {
  return {};
}

}  // namespace paddock::api

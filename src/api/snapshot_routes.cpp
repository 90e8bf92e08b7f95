#include "api/call.h"

namespace paddock::api {

std::vector<Route> snapshot_routes() {
  return {};
}

}  // namespace paddock::api

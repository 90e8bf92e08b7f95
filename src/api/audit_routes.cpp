#include "api/call.h"

namespace paddock::api {

std::vector<Route> audit_routes() {
  return {};
}

}  // namespace paddock::api

#include "api/call.h"

namespace paddock::api {

std::vector<Route> fork_routes() {
  return {};
}

}  // namespace paddock::api

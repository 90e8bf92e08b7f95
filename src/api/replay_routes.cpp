#include "api/call.h"

namespace paddock::api {

std::vector<Route> replay_routes() {
  return {};
}

}  // namespace paddock::api

#include "api/call.h"

namespace paddock::api {

std::vector<Route> transfer_routes() {
  return {};
}

}  // namespace paddock::api

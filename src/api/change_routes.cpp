#include "api/call.h"

namespace paddock::api {

std::vector<Route> change_routes() {
  return {};
}

}  // namespace paddock::api

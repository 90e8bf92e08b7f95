#pragma once

#include <string_view>

#include "api/peer.h"

namespace paddock::api {

// What a route asks of its caller.
struct Need {
  Strings scopes;  // any one of them
  // The route speaks of all sandboxes, and does not pick out those that a token reaches.
  bool all_sandboxes = false;
};

// `path` is the route's pattern. A route that is not known here needs "admin" over all sandboxes,
// unless it only reads one sandbox.
Need need_of(std::string_view method, std::string_view path, bool in_service);

Status check_need(const Identity& identity, const Need& need);

}  // namespace paddock::api

#pragma once

#include "api/peer.h"
#include "contract/route.h"

namespace paddock::api {

// What a route asks of its caller.
struct Need {
  Strings scopes;  // any one of them
  // The route speaks of all sandboxes, and does not pick out those that a token reaches.
  bool all_sandboxes = false;
};

Need need_of(const contract::Operation& operation);

Status check_need(const Identity& identity, const Need& need);

}  // namespace paddock::api

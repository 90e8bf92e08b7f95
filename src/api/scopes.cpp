#include "api/scopes.h"

#include <algorithm>

namespace paddock::api {
Need need_of(const contract::Operation& operation) {
  return {split(operation.scopes, " "), !operation.names_sandbox() && !operation.minds_reach};
}

Status check_need(const Identity& identity, const Need& need) {
  if (std::ranges::none_of(need.scopes, [&](const auto& one) { return identity.has_scope(one); })) {
    return fail(Fault::Denied, "this needs the scope {}, which the token {} lacks",
                join(need.scopes, " or "), identity.actor);
  }
  if (need.all_sandboxes && !identity.may_touch("")) {
    return fail(Fault::Denied, "this covers all sandboxes, and the token {} reaches only {}",
                identity.actor, join(identity.sandboxes, ", "));
  }
  return done;
}

}  // namespace paddock::api

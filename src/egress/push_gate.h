#pragma once

#include <variant>

#include "egress/judge.h"

namespace paddock::egress {

// Reads what a push would update, before any of it is sent. `refs` holds globs of what it may.
// If all is allowed, the request has its whole body again and the result is what to record of it,
// which is nothing for git's probe. Otherwise the result is the reply.
Task<std::variant<events::GitPush, http::Response>> check_push(Judge& judge, http::Request& request,
                                                               Strings refs);

}  // namespace paddock::egress

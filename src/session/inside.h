#pragma once

#include "session/session.h"

namespace paddock::session {

// Connects to that port of the jail's own loopback.
Task<Result<Fd>> connect_inside(Session& session, std::uint16_t port);

}  // namespace paddock::session

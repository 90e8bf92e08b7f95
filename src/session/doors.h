#pragma once

#include "session/session.h"

namespace paddock::session {

// Of sockets that have appeared in a running jail's trees, those that something outside it serves
// and that its profile does not name. Init must be able to answer.
Task<Strings> foreign_sockets(Session& session, Strings paths);

}  // namespace paddock::session

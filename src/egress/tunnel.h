#pragma once

#include <string>

#include "http/stream.h"

namespace paddock::egress {

// Copies bytes both ways in the kernel until both sides have finished; a failure of one resets the
// other. If the client begins with a TLS handshake for another name than `host`, nothing of it is
// sent on, and the error says so; an empty `host` is not checked.
Task<Status> run_tunnel(Loop& loop, http::Stream& client, http::Stream& server, std::string host,
                        Cancellation& closing);

}  // namespace paddock::egress

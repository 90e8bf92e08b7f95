#pragma once

#include <functional>
#include <optional>

#include "http/message.h"
#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

// Waits for a while, and gives nothing if the call has still not been sent or refused.
using NextTry = std::function<Task<std::optional<http::Response>>()>;

// A 200 for a call that waits, whose body keeps the client alive until it can be the real reply's.
// An error then becomes a stream's event. Where there is no stream it cuts the body, since clients
// would take it for a reply.
http::Response waiting_reply(const Dialect& dialect, bool streamed, NextTry next_try);

}  // namespace paddock::llmproxy

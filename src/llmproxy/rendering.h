#pragma once

#include "http/message.h"
#include "store/history.h"

namespace paddock::llmproxy {

// A stored reply as its provider would send it now, whole or streamed as the request asks. It is
// the reply that the agent got, so without any call that was refused.
Result<http::Response> render_reply(const store::Turn& turn, const http::Request& request,
                                    std::string_view request_body);

// Whether the request asks for a stream of events.
bool asks_for_events(const http::Request& request, std::string_view request_body);

}  // namespace paddock::llmproxy

#pragma once

#include "egress/scrubber.h"
#include "http/message.h"

namespace paddock::egress {

// Takes the secrets out of a reply's status line, headers, body and trailers, or out of a
// WebSocket's messages. A compressed body is decoded for that; `accepted` is the request's
// Accept-Encoding. A reply that cannot be scanned is an error, at once or from its body.
Task<Result<http::Response>> scrub_reply(http::Response response, Scrubber scrubber,
                                         std::string accepted);

}  // namespace paddock::egress

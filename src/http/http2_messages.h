#pragma once

#include "http/http2.h"

// Requests and replies on HTTP/2 streams, in the form that HTTP/1.1 gives them: the authority is
// the Host header, and a body's length is the body's to tell.

namespace paddock::http {

Task<Result<Request>> read_request(std::shared_ptr<Http2Stream> stream, Duration idle);
Task<Status> write_response(Http2Stream& stream, Response& response, bool head_only, Duration idle);

Headers fields_of(const Request& request);
// The body keeps `until_read`, and resets the stream if it is dropped early.
Task<Result<Response>> read_response(std::shared_ptr<Http2Stream> stream, Duration idle,
                                     Cleanup until_read);

}  // namespace paddock::http

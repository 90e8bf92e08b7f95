#pragma once

#include <memory>
#include <optional>

#include "http/message.h"
#include "http/stream.h"

// HTTP/1.1 messages on a stream. Beast does the parsing, and stays inside wire.cpp.

namespace paddock::http {

inline constexpr size_t max_head_bytes = 64 * kib;

// What reading a message's head tells about its connection.
struct Framing {
  bool keep_alive = false;
  bool understands_chunks = true;
  bool body_finished = true;  // kept up to date as the body is read
};

struct IncomingRequest {
  Request request;
  std::shared_ptr<Framing> framing;
};

// Nothing, if the peer finishes or stays silent for `idle` before a request begins. The body
// answers "Expect: 100-continue" when it is first read, and comes without framing headers.
Task<Result<std::optional<IncomingRequest>>> read_request(std::shared_ptr<Stream> stream,
                                                          Duration idle);
Task<Result<Response>> read_response(std::shared_ptr<Stream> stream);

// Both choose the framing themselves. After an error the stream must be reset.
Task<Status> write_request(Stream& stream, Request& request);
Task<Status> write_response(Stream& stream, Response& response, bool head_only,
                            const Framing& framing, Duration idle);

}  // namespace paddock::http

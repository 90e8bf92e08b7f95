#pragma once

#include <memory>
#include <optional>

#include "http/message.h"
#include "http/stream.h"

// HTTP/1.1 messages on a stream. Beast does the parsing, and stays inside wire.cpp.

namespace paddock::http {

inline constexpr size_t max_head_bytes = 64 * kib;
inline constexpr size_t max_reply_head_bytes = 256 * kib;

// What reading a message's head tells about its connection.
struct Framing {
  bool keep_alive = false;
  bool understands_chunks = true;
  bool body_finished = true;   // kept up to date as the body is read
  bool owes_continue = false;  // the client waits for "100 Continue"
};

struct IncomingRequest {
  Request request;
  std::shared_ptr<Framing> framing;
};

// Nothing, if the peer finishes or stays silent for `idle` before a request begins. The body
// answers "Expect: 100-continue" when it is first read, and comes without framing headers.
Task<Result<std::optional<IncomingRequest>>> read_request(std::shared_ptr<Stream> stream,
                                                          Duration idle, Duration head_time);

struct ReplyOptions {
  Duration idle = forever;
  bool head_only = false;  // the request was HEAD or CONNECT
  std::shared_ptr<Framing> framing = std::make_shared<Framing>();
};
// Skips interim replies other than 101, whose body is all that follows.
Task<Result<Response>> read_response(std::shared_ptr<Stream> stream, ReplyOptions options);

// Both choose the framing themselves. After an error the stream must be reset.
Task<Status> write_request(Stream& stream, Request& request, Duration idle = forever);
Task<Status> write_response(Stream& stream, Response& response, bool head_only,
                            const Framing& framing, Duration idle);
// Writes `head` and then the body, which may be null.
Task<Status> write_body(Stream& stream, std::string head, Body* body, bool chunked, Duration idle);

// Fields after a request's body would reach the server without having been judged.
Error request_trailers();

}  // namespace paddock::http

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "http/message.h"
#include "http/stream.h"

namespace paddock::http {

struct ServeOptions {
  // How long the client may neither send nor read.
  Duration idle = 10min;
  // How long it may take over a request's headers, from their first byte.
  Duration head_time = 30s;
  // Whether a CONNECT request ends serve(), or goes to the handler like any other.
  bool accept_connect = false;
  // Whether an HTTP/1.1 connection may carry more than one request.
  bool keep_alive = true;
  // With a loop, HTTP/2 is served too.
  Loop* loop = nullptr;
  // The reply to a request that could not be read. Without it, the error's text.
  std::function<Task<Response>(Error)> on_bad_request;
  // Fired when the client hangs up; every HTTP/1.1 request carries it.
  std::shared_ptr<Cancellation> abandoned = std::make_shared<Cancellation>();
};

// Answers requests until the connection ends. Returns the target of a CONNECT, which the caller
// must answer; after any other return the stream is closed.
Task<std::optional<std::string>> serve(std::shared_ptr<Stream> stream, Handler& handler,
                                       const ServeOptions& options);

}  // namespace paddock::http

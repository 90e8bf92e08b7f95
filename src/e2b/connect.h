#pragma once

#include "e2b/routes.h"

// Connect RPC with JSON messages, as a sandbox's envd serves it.

namespace paddock::e2b {

// The messages of a streamed reply, pulled as fast as the client reads. The call has ended by then,
// so this keeps what it needs, such as `request.abandoned`, which must end its waits.
class Messages {
 public:
  virtual ~Messages() = default;
  // Nothing ends the stream well, and an error ends it with that error.
  virtual Task<Result<std::optional<Json>>> next() = 0;
};

using StreamReply = Reply<std::unique_ptr<Messages>>;

// How long the client gives the whole call; `forever` if it does not say.
Result<Duration> timeout_of(const http::Request& request);
// The longest silence that the client wants in a stream.
Duration keepalive_of(const http::Request& request);

// These also refuse a call that names another user.
Reply<Json> read_unary_request(Call& call);
Reply<Json> read_stream_request(Call& call);
http::Response stream_response(std::unique_ptr<Messages> messages);

template <class Request>
RawReply answer_unary(Reply<Json> (*handler)(Call&, const Request&), Call& call) {
  CO_ASSIGN(const Json message, co_await read_unary_request(call));
  CO_ASSIGN(const auto request, contract::decode<Request>(message, contract::Sender::Client));
  CO_ASSIGN(const Json reply, co_await handler(call, request));
  co_return api::json_response(reply);
}

template <class Request>
RawReply answer_stream(StreamReply (*handler)(Call&, const Request&), Call& call) {
  CO_ASSIGN(const Json message, co_await read_stream_request(call));
  CO_ASSIGN(const auto request, contract::decode<Request>(message, contract::Sender::Client));
  CO_ASSIGN(auto messages, co_await handler(call, request));
  co_return stream_response(std::move(messages));
}

// `path` is like "/process.Process/List". A request is a struct with fields().
template <class Request>
Route unary(std::string_view path, const contract::Operation& counts_as,
            Reply<Json> (*handler)(Call&, const Request&)) {
  return {envd_port, "POST", path, counts_as, std::bind_front(answer_unary<Request>, handler)};
}

template <class Request>
Route streamed(std::string_view path, const contract::Operation& counts_as,
               StreamReply (*handler)(Call&, const Request&)) {
  return {envd_port, "POST", path, counts_as, std::bind_front(answer_stream<Request>, handler)};
}

}  // namespace paddock::e2b

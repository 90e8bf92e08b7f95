#include "http/server.h"

#include "http/wire.h"

namespace paddock::http {
namespace {

Task<> refuse(Stream& stream, Error error, const ServeOptions& options) {
  if (error.kind == Fault::Failed) co_return;  // the connection itself has failed
  Response response = make_response(400, "text/plain", fmt::format("paddock: {}\n", error.message));
  if (options.on_bad_request) response = co_await options.on_bad_request(error);
  response.status = error.kind == Fault::TooLarge ? 431 : status_for(error.kind);
  const Framing closing;
  ignore(co_await write_response(stream, response, false, closing, options.idle));
}

}  // namespace

Task<std::optional<std::string>> serve(std::shared_ptr<Stream> stream, Handler& handler,
                                       const ServeOptions& options) {
  for (;;) {
    auto next = co_await read_request(stream, options.idle);
    if (!next) {
      co_await refuse(*stream, next.error(), options);
      break;
    }
    std::optional<IncomingRequest>& incoming = *next;
    if (!incoming) break;
    Request& request = incoming->request;
    Framing& framing = *incoming->framing;
    if (options.accept_connect && request.method == "CONNECT") co_return request.target;

    const bool head_only = request.method == "HEAD";
    request.abandoned = options.abandoned;
    Response response = co_await handler.handle(std::move(request));
    // Unread bytes of the body must not be taken for the next request.
    framing.keep_alive = framing.keep_alive && framing.body_finished;
    const Status sent =
        co_await write_response(*stream, response, head_only, framing, options.idle);
    if (!sent) stream->reset();
    if (!sent || !framing.keep_alive) break;
  }
  co_await stream->finish();
  co_return std::nullopt;
}

}  // namespace paddock::http

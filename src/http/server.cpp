#include "http/server.h"

#include "http/http2_messages.h"
#include "http/wire.h"

namespace paddock::http {
namespace {

constexpr std::string_view http2_preface = "PRI * HTTP/2.0";

Task<Response> refusal_of(Error error, const ServeOptions& options) {
  Response response = make_response(400, "text/plain", fmt::format("paddock: {}\n", error.message));
  if (options.on_bad_request) response = co_await options.on_bad_request(error);
  response.status = error.kind == Fault::TooLarge ? 431 : status_for(error.kind);
  co_return response;
}

class Http2Server {
 public:
  Http2Server(Handler& handler, const ServeOptions& options)
      : handler_(handler), options_(options) {}

  Task<> run(std::shared_ptr<Stream> stream) {
    const auto session =
        std::make_shared<Http2Session>(stream, [this](std::shared_ptr<Http2Stream> opened) {
          ++answering_;
          options_.loop->spawn(answer(std::move(opened)));
        });
    const Cleanup watch =
        options_.abandoned->on_cancel([&] { session->end(fail("the client went away")); });
    co_await Http2Session::run(session, *options_.loop, options_.idle);
    while (answering_ > 0) co_await finished_.wait();
  }

 private:
  Task<> answer(std::shared_ptr<Http2Stream> stream) {
    if (!stream->abandoned()->cancelled()) {
      auto request = co_await read_request(stream, options_.idle);
      const bool head_only = request && request->method == "HEAD";
      Response response;
      if (request) {
        response = co_await handler_.handle(std::move(*request));
      } else {
        response = co_await refusal_of(request.error(), options_);
      }
      ignore(co_await write_response(*stream, response, head_only, options_.idle));
    }
    if (--answering_ == 0) finished_.notify();
  }

  Handler& handler_;
  const ServeOptions& options_;
  size_t answering_ = 0;
  Signal finished_;
};

// Without TLS, a client that knows its server just begins.
Task<Result<bool>> speaks_http2(Stream& stream, const ServeOptions& options) {
  if (options.loop == nullptr) co_return false;
  if (stream.is_tls()) co_return stream.protocol() == "h2";
  while (stream.input().size() < http2_preface.size() &&
         http2_preface.starts_with(stream.input())) {
    CO_ASSIGN(const bool more,
              co_await stream.fill(stream.input().empty() ? options.idle : options.head_time));
    if (!more) break;
  }
  co_return stream.input().starts_with(http2_preface);
}

Task<std::optional<std::string>> serve_http1(std::shared_ptr<Stream> stream, Handler& handler,
                                             const ServeOptions& options) {
  for (;;) {
    auto next = co_await read_request(stream, options.idle, options.head_time);
    if (!next) {
      if (next.error().kind == Fault::Failed) break;  // the connection itself has failed
      Response response = co_await refusal_of(next.error(), options);
      const Framing closing;
      ignore(co_await write_response(*stream, response, false, closing, options.idle));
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
    framing.keep_alive = options.keep_alive && framing.keep_alive && framing.body_finished;
    framing.owes_continue = false;
    const Status sent =
        co_await write_response(*stream, response, head_only, framing, options.idle);
    if (!sent) stream->reset();
    if (!sent || !framing.keep_alive || options.abandoned->cancelled()) break;
  }
  co_return std::nullopt;
}

}  // namespace

Task<std::optional<std::string>> serve(std::shared_ptr<Stream> stream, Handler& handler,
                                       const ServeOptions& options) {
  const Result<bool> is_http2 = co_await speaks_http2(*stream, options);
  std::optional<std::string> target;
  if (is_http2 && *is_http2) {
    Http2Server server(handler, options);
    co_await server.run(stream);
  } else if (is_http2) {
    target = co_await serve_http1(stream, handler, options);
  }
  if (!target) co_await stream->finish();
  co_return target;
}

}  // namespace paddock::http

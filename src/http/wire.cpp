#include "http/wire.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>

#include <limits>

namespace paddock::http {
namespace {

namespace beast = boost::beast;

constexpr int max_interim_replies = 100;
constexpr size_t max_joined_body = 64 * kib;

template <bool IsRequest>
class Parser final : public beast::http::basic_parser<IsRequest> {
 public:
  static constexpr size_t limit = IsRequest ? max_head_bytes : max_reply_head_bytes;

  Parser() {
    this->header_limit(limit);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  // Takes what it can from the stream. False: it needs more input.
  Result<bool> advance(Stream& stream) {
    const std::string_view input = stream.input();
    if (input.empty()) return false;
    beast::error_code error;
    stream.consume(this->put(boost::asio::buffer(input.data(), input.size()), error));
    if (!error && head_bytes <= limit) return true;
    // The limit also bounds a chunk's size line and the trailers, which Beast does not.
    if (head_bytes > limit || error == beast::http::error::header_limit ||
        stream.input().size() > 2 * limit) {
      return fail(Fault::TooLarge, "the headers are larger than {}", format_size(limit));
    }
    if (error == beast::http::error::need_more) return false;
    return fail(Fault::Invalid, "malformed HTTP: {}", error.message());
  }

  Request request;
  Response response;
  Headers headers;
  size_t head_bytes = 0;
  int version = 0;
  std::string piece;

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void on_request_impl(beast::http::verb, Text method, Text target, int number, Code&) override {
    request.method = method;
    request.target = target;
    version = number;
  }
  void on_response_impl(int status, Text reason, int number, Code&) override {
    response.status = status;
    response.reason = reason;
    version = number;
  }
  void on_field_impl(beast::http::field, Text name, Text value, Code&) override {
    head_bytes += name.size() + value.size() + 4;
    headers.add(name, value);
  }
#if BOOST_VERSION >= 109000
  // Earlier versions report trailers as they do headers.
  void on_trailer_field_impl(beast::http::field field, Text name, Text value,
                             Code& error) override {
    on_field_impl(field, name, value, error);
  }
#endif
  size_t on_body_impl(Text bytes, Code&) override {
    piece.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}
};

template <bool IsRequest>
Task<Status> parse_some(Parser<IsRequest>& parser, Stream& stream, Duration timeout) {
  for (;;) {
    CO_ASSIGN(const bool advanced, parser.advance(stream));
    if (advanced) co_return done;
    CO_ASSIGN(const bool more, co_await stream.fill(timeout));
    if (more) continue;
    if (!parser.got_some()) co_return fail("the connection ended with no reply");
    beast::error_code error;
    if (parser.is_header_done()) parser.put_eof(error);
    if (!parser.is_done()) co_return fail("the connection ended in the middle of a message");
    co_return done;
  }
}

template <bool IsRequest>
class WireBody final : public Body {
 public:
  WireBody(std::shared_ptr<Stream> stream, std::unique_ptr<Parser<IsRequest>> parser,
           std::shared_ptr<Framing> framing, Duration idle)
      : stream_(std::move(stream)),
        parser_(std::move(parser)),
        framing_(std::move(framing)),

        idle_(idle) {
    if (const auto declared = parser_->content_length()) length_ = *declared;
    if (parser_->is_done()) length_ = 0;
  }

  Task<Result<std::string_view>> read() override {
    if (std::exchange(framing_->owes_continue, false)) {
      CO_TRY(co_await stream_->write("HTTP/1.1 100 Continue\r\n\r\n", idle_));
    }
    parser_->piece.clear();
    while (parser_->piece.empty() && !parser_->is_done()) {
      CO_TRY(co_await parse_some(*parser_, *stream_, idle_));
    }
    if (IsRequest && !parser_->headers.empty()) co_return request_trailers();
    framing_->body_finished = parser_->is_done();
    co_return std::string_view(parser_->piece);
  }

  std::optional<std::uint64_t> length() const override { return length_; }
  Headers trailers() const override { return parser_->headers; }

 private:
  std::shared_ptr<Stream> stream_;
  std::unique_ptr<Parser<IsRequest>> parser_;
  std::shared_ptr<Framing> framing_;

  Duration idle_;
  std::optional<std::uint64_t> length_;
};

// All that the peer sends from here on.
class RawBody final : public Body {
 public:
  explicit RawBody(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}

  Task<Result<std::string_view>> read() override {
    if (stream_->input().empty()) CO_TRY(co_await stream_->fill(forever));
    const std::string_view piece = stream_->input();
    stream_->consume(piece.size());
    co_return piece;
  }

 private:
  std::shared_ptr<Stream> stream_;
};

Task<Status> read_head(Parser<true>& parser, Stream& stream, Duration allowed) {
  const auto deadline = std::chrono::steady_clock::now() + allowed;
  while (!parser.is_header_done()) {
    CO_ASSIGN(const bool advanced, parser.advance(stream));
    if (advanced) continue;
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    const auto more = co_await stream.fill(std::max(left, 0ms));
    if (!more && more.error().kind == Fault::Timeout) {
      co_return fail(Fault::Timeout, "its headers took over {}", format_duration(allowed));
    }
    if (!more || !*more) co_return fail("the connection ended in the middle of a message");
  }
  co_return done;
}

// Two parties that read a message's length differently let one request hide inside another.
Status check_framing(const Headers& headers, int version) {
  if (!headers.has("transfer-encoding")) return done;
  if (headers.has("content-length") || headers.count("transfer-encoding") > 1 || version < 11 ||
      lower(headers.get("transfer-encoding")) != "chunked") {
    return fail(Fault::Invalid, "ambiguous framing: send Content-Length or plain chunks, not both");
  }
  return done;
}

void append_fields(std::string& head, const Headers& headers) {
  for (const auto& [name, value] : headers) {
    head.append(name).append(": ").append(value).append("\r\n");
  }
  head += "\r\n";
}

// Sets the framing header for the body, and says whether it will go in chunks.
bool frame(Headers& headers, const Body* body, bool may_chunk) {
  std::optional<std::uint64_t> length = body != nullptr ? body->length() : 0;
  if (body != nullptr && may_chunk && headers.has("trailer")) length.reset();
  headers.remove("content-length");
  if (length) {
    headers.add("Content-Length", std::to_string(*length));
  } else if (may_chunk) {
    headers.add("Transfer-Encoding", "chunked");
  }
  return !length && may_chunk;
}

}  // namespace

Error request_trailers() {
  return fail(Fault::Invalid, "trailers on a request are not forwarded");
}

Task<Result<std::optional<IncomingRequest>>> read_request(std::shared_ptr<Stream> stream,
                                                          Duration idle, Duration head_time) {
  std::optional<IncomingRequest> incoming;
  if (stream->input().empty()) {
    const auto more = co_await stream->fill(idle);
    if (!more || !*more) co_return incoming;
  }
  auto parser = std::make_unique<Parser<true>>();
  CO_TRY(co_await read_head(*parser, *stream, head_time));
  CO_TRY(check_framing(parser->headers, parser->version));

  Request request = std::move(parser->request);
  request.headers = std::exchange(parser->headers, {});
  auto framing = std::make_shared<Framing>();
  framing->understands_chunks = parser->version >= 11;
  framing->keep_alive = parser->keep_alive() && framing->understands_chunks;
  framing->body_finished = parser->is_done();
  framing->owes_continue =
      !parser->is_done() && lower(request.headers.get("expect")) == "100-continue";
  request.is_websocket = request.method == "GET" && parser->is_done() && parser->upgrade() &&
                         lower(request.headers.get("upgrade")) == "websocket";
  if (request.is_websocket) {
    framing->keep_alive = false;
    request.body = std::make_unique<RawBody>(stream);
  } else if (!parser->is_done() || request.headers.has("content-length")) {
    request.body = std::make_unique<WireBody<true>>(stream, std::move(parser), framing, idle);
  }
  for (const char* name : {"expect", "content-length", "transfer-encoding"}) {
    request.headers.remove(name);
  }
  incoming.emplace(IncomingRequest{std::move(request), std::move(framing)});
  co_return incoming;
}

Task<Result<Response>> read_response(std::shared_ptr<Stream> stream, ReplyOptions options) {
  std::unique_ptr<Parser<false>> parser;
  for (int count = 0;; ++count) {
    if (count > max_interim_replies) co_return fail("it sent only interim replies");
    parser = std::make_unique<Parser<false>>();
    parser->skip(options.head_only);
    while (!parser->is_header_done()) CO_TRY(co_await parse_some(*parser, *stream, options.idle));
    if (parser->response.status >= 200 || parser->response.status == 101) break;
  }
  CO_TRY(check_framing(parser->headers, parser->version));
  Response response = std::move(parser->response);
  response.headers = std::exchange(parser->headers, {});
  if (response.status == 101) {
    response.body = std::make_unique<RawBody>(stream);
    co_return response;
  }
  options.framing->keep_alive = parser->keep_alive();
  options.framing->body_finished = parser->is_done();
  response.body =
      std::make_unique<WireBody<false>>(stream, std::move(parser), options.framing, options.idle);
  co_return response;
}

Task<Status> write_body(Stream& stream, std::string head, Body* body, bool chunked, Duration idle) {
  // A small message goes in one packet, and no head waits for a body that is still to come.
  if (body != nullptr && !chunked && body->is_held() && body->length() <= max_joined_body) {
    CO_ASSIGN(const std::string whole, co_await read_whole(body, max_joined_body));
    head += whole;
    body = nullptr;
  }
  CO_TRY(co_await stream.write(head, idle));
  while (body != nullptr) {
    CO_ASSIGN(const std::string_view piece, co_await body->read());
    std::string chunk;
    if (chunked && piece.empty()) {
      append_fields(chunk = "0\r\n", body->trailers());
    } else if (chunked) {
      chunk = fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
    }
    const std::string_view bytes = chunked ? std::string_view(chunk) : piece;
    CO_TRY(co_await stream.write(bytes, idle));
    if (piece.empty()) break;
  }
  co_return done;
}

Task<Status> write_request(Stream& stream, Request& request, Duration idle) {
  const bool chunked = request.body && frame(request.headers, request.body.get(), true);
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  append_fields(head, request.headers);
  return write_body(stream, std::move(head), request.body.get(), chunked, idle);
}

Task<Status> write_response(Stream& stream, Response& response, bool head_only,
                            const Framing& framing, Duration idle) {
  const bool bodiless = head_only || response.status == 204 || response.status == 304;
  bool chunked = false;
  if (response.status == 101) {
    response.headers.add("Connection", "Upgrade");
    response.headers.add("Upgrade", "websocket");
  } else {
    chunked = !bodiless && frame(response.headers, response.body.get(), framing.understands_chunks);
    if (!framing.keep_alive) response.headers.set("Connection", "close");
  }
  if (response.reason.empty()) {
    response.reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
  }
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, response.reason);
  append_fields(head, response.headers);
  return write_body(stream, std::move(head), bodiless ? nullptr : response.body.get(), chunked,
                    idle);
}

}  // namespace paddock::http

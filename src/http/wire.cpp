#include "http/wire.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <limits>

namespace paddock::http {
namespace {

namespace beast = boost::beast;

constexpr Duration head_timeout = 30s;

template <bool IsRequest>
class Parser final : public beast::http::basic_parser<IsRequest> {
 public:
  Parser() {
    this->header_limit(max_head_bytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  // Takes what it can from the stream. False: it needs more input.
  Result<bool> advance(Stream& stream) {
    const std::string_view input = stream.input();
    if (input.empty()) return false;
    beast::error_code error;
    stream.consume(this->put(boost::asio::buffer(input.data(), input.size()), error));
    if (!error) return true;
    // The limit also bounds a chunk's size line and the trailers, which Beast does not.
    if (error == beast::http::error::header_limit || stream.input().size() > 2 * max_head_bytes) {
      return fail(Fault::TooLarge, "the headers are larger than {}", format_size(max_head_bytes));
    }
    if (error == beast::http::error::need_more) return false;
    return fail(Fault::Invalid, "malformed HTTP: {}", error.message());
  }

  Request request;
  Response response;
  Headers headers;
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
    headers.add(name, value);
  }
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
    if (!more) co_return fail("the connection ended in the middle of a message");
  }
}

template <bool IsRequest>
class WireBody final : public Body {
 public:
  WireBody(std::shared_ptr<Stream> stream, std::unique_ptr<Parser<IsRequest>> parser,
           std::shared_ptr<Framing> framing, bool owes_continue, Duration idle)
      : stream_(std::move(stream)),
        parser_(std::move(parser)),
        framing_(std::move(framing)),
        owes_continue_(owes_continue),
        idle_(idle) {
    if (const auto declared = parser_->content_length()) length_ = *declared;
  }

  Task<Result<std::string_view>> read() override {
    if (std::exchange(owes_continue_, false)) {
      CO_TRY(co_await stream_->write("HTTP/1.1 100 Continue\r\n\r\n", idle_));
    }
    parser_->piece.clear();
    while (parser_->piece.empty() && !parser_->is_done()) {
      CO_TRY(co_await parse_some(*parser_, *stream_, idle_));
    }
    framing_->body_finished = parser_->is_done();
    co_return std::string_view(parser_->piece);
  }

  std::optional<std::uint64_t> length() const override { return length_; }

 private:
  std::shared_ptr<Stream> stream_;
  std::unique_ptr<Parser<IsRequest>> parser_;
  std::shared_ptr<Framing> framing_;
  bool owes_continue_;
  Duration idle_;
  std::optional<std::uint64_t> length_;
};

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

Task<Status> write_message(Stream& stream, std::string head, Body* body, bool chunked,
                           Duration idle) {
  CO_TRY(co_await stream.write(head, idle));
  while (body != nullptr) {
    CO_ASSIGN(const std::string_view piece, co_await body->read());
    const std::string chunk = chunked ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : "";
    const std::string_view bytes = chunked ? std::string_view(chunk) : piece;
    CO_TRY(co_await stream.write(bytes, idle));
    if (piece.empty()) break;
  }
  co_return done;
}

// Sets the framing header for the body, and says whether it will go in chunks.
bool frame(Headers& headers, const Body* body, bool may_chunk) {
  const std::optional<std::uint64_t> length = body != nullptr ? body->length() : 0;
  headers.remove("content-length");
  if (length) {
    headers.add("Content-Length", std::to_string(*length));
  } else if (may_chunk) {
    headers.add("Transfer-Encoding", "chunked");
  }
  return !length && may_chunk;
}

}  // namespace

Task<Result<std::optional<IncomingRequest>>> read_request(std::shared_ptr<Stream> stream,
                                                          Duration idle) {
  std::optional<IncomingRequest> incoming;
  if (stream->input().empty()) {
    const auto more = co_await stream->fill(idle);
    if (!more || !*more) co_return incoming;
  }
  auto parser = std::make_unique<Parser<true>>();
  while (!parser->is_header_done()) CO_TRY(co_await parse_some(*parser, *stream, head_timeout));
  CO_TRY(check_framing(parser->headers, parser->version));

  Request request = std::move(parser->request);
  request.headers = std::exchange(parser->headers, {});
  auto framing = std::make_shared<Framing>();
  framing->understands_chunks = parser->version >= 11;
  framing->keep_alive = parser->keep_alive() && framing->understands_chunks;
  framing->body_finished = parser->is_done();
  if (!parser->is_done() || request.headers.has("content-length")) {
    const bool expects =
        !parser->is_done() && lower(request.headers.get("expect")) == "100-continue";
    request.body =
        std::make_unique<WireBody<true>>(stream, std::move(parser), framing, expects, idle);
  }
  for (const char* name : {"expect", "content-length", "transfer-encoding"}) {
    request.headers.remove(name);
  }
  incoming.emplace(IncomingRequest{std::move(request), std::move(framing)});
  co_return incoming;
}

Task<Result<Response>> read_response(std::shared_ptr<Stream> stream) {
  auto parser = std::make_unique<Parser<false>>();
  while (!parser->is_header_done()) CO_TRY(co_await parse_some(*parser, *stream, forever));
  Response response = std::move(parser->response);
  response.headers = std::exchange(parser->headers, {});
  response.body = std::make_unique<WireBody<false>>(stream, std::move(parser),
                                                    std::make_shared<Framing>(), false, forever);
  co_return response;
}

Task<Status> write_request(Stream& stream, Request& request) {
  const bool chunked = frame(request.headers, request.body.get(), true);
  std::string head = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  append_fields(head, request.headers);
  return write_message(stream, std::move(head), request.body.get(), chunked, forever);
}

Task<Status> write_response(Stream& stream, Response& response, bool head_only,
                            const Framing& framing, Duration idle) {
  const bool bodiless = head_only || response.status == 204 || response.status == 304;
  const bool chunked =
      !bodiless && frame(response.headers, response.body.get(), framing.understands_chunks);
  if (!framing.keep_alive) response.headers.set("Connection", "close");
  if (response.reason.empty()) {
    response.reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
  }
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, response.reason);
  append_fields(head, response.headers);
  return write_message(stream, std::move(head), bodiless ? nullptr : response.body.get(), chunked,
                       idle);
}

}  // namespace paddock::http

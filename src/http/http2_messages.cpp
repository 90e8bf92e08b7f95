#include "http/http2_messages.h"

#include <algorithm>

#include "http/wire.h"

namespace paddock::http {
namespace {

class StreamBody final : public Body {
 public:
  StreamBody(std::shared_ptr<Http2Stream> stream, const Headers& headers, Duration idle,
             Cleanup until_read)
      : stream_(std::move(stream)),
        length_(parse_number(headers.get("content-length"))),
        is_request_(headers.has(":method")),
        idle_(idle),
        until_read_(std::move(until_read)) {}
  StreamBody(const StreamBody&) = delete;
  ~StreamBody() override {
    if (!is_request_) stream_->reset(fail("the reply was dropped"));
  }

  Task<Result<std::string_view>> read() override {
    CO_ASSIGN(const std::string_view piece, co_await stream_->read(idle_));
    if (piece.empty() && is_request_ && !stream_->trailers().empty()) co_return request_trailers();
    co_return piece;
  }
  std::optional<std::uint64_t> length() const override { return length_; }
  Headers trailers() const override { return stream_->trailers(); }

 private:
  std::shared_ptr<Http2Stream> stream_;
  std::optional<std::uint64_t> length_;
  bool is_request_;
  Duration idle_;
  Cleanup until_read_;
};

void add_length(Headers& fields, const Body* body) {
  if (const auto length = body != nullptr ? body->length() : std::nullopt) {
    fields.add("content-length", std::to_string(*length));
  }
}

}  // namespace

Task<Result<Request>> read_request(std::shared_ptr<Http2Stream> stream, Duration idle) {
  CO_ASSIGN(const Headers fields, co_await stream->head(idle));
  Request request;
  request.is_http2 = true;
  request.method = fields.get(":method");
  request.target = fields.get(":path");
  request.abandoned = stream->abandoned();
  // These may go on in an HTTP/1.1 request line.
  if (!is_word(request.method, "-_") ||
      std::any_of(request.target.begin(), request.target.end(),
                  [](unsigned char c) { return c <= ' ' || c == 0x7F; })) {
    co_return fail(Fault::Invalid, "malformed HTTP: bad method or path");
  }
  const std::string authority = fields.get(":authority");
  if (!authority.empty()) request.headers.add("host", authority);
  Strings cookies;
  for (const auto& [name, value] : fields) {
    if (name == "cookie") {
      cookies.push_back(value);
    } else if (!name.starts_with(':') && name != "expect" && name != "content-length" &&
               (name != "host" || value != authority)) {
      request.headers.add(name, value);
    }
  }
  if (!cookies.empty()) request.headers.add("cookie", join(cookies, "; "));
  if (stream->has_body()) {
    if (lower(fields.get("expect")) == "100-continue") stream->send_continue();
    request.body = std::make_unique<StreamBody>(stream, fields, idle, Cleanup());
  } else if (fields.has("content-length") || request.method == "POST" || request.method == "PUT") {
    request.body = string_body("");
  }
  co_return request;
}

Task<Status> write_response(Http2Stream& stream, Response& response, bool head_only,
                            Duration idle) {
  const bool bodiless = head_only || response.status == 204 || response.status == 304;
  Body* body = bodiless ? nullptr : response.body.get();
  response.headers.remove_hop_by_hop();
  if (body != nullptr || response.status == 204) response.headers.remove("content-length");
  Headers fields;
  fields.add(":status", std::to_string(response.status));
  for (const auto& [name, value] : response.headers) fields.add(name, value);
  add_length(fields, body);
  CO_TRY(stream.send_reply(fields, body != nullptr));
  if (body != nullptr) CO_TRY(co_await stream.send_body(*body, idle));
  co_return done;
}

Headers fields_of(const Request& request) {
  Headers fields;
  fields.add(":method", request.method);
  fields.add(":scheme", request.destination.tls ? "https" : "http");
  fields.add(":authority", request.headers.get("host"));
  fields.add(":path", request.target);
  for (const auto& [name, value] : request.headers) {
    if (!equal_ignoring_case(name, "host")) fields.add(name, value);
  }
  add_length(fields, request.body.get());
  return fields;
}

Task<Result<Response>> read_response(std::shared_ptr<Http2Stream> stream, Duration idle,
                                     Cleanup until_read) {
  const auto fields = co_await stream->head(idle);
  if (!fields || !stream->has_body()) stream->reset(fail("the reply has ended"));
  if (!fields) co_return fields.error();
  Response response;
  response.status = static_cast<int>(parse_number(fields->get(":status")).value_or(502));
  for (const auto& [name, value] : *fields) {
    if (!name.starts_with(':')) response.headers.add(name, value);
  }
  // gRPC tells a reply of trailers alone by its having no body at all.
  if (stream->has_body()) {
    response.body = std::make_unique<StreamBody>(stream, *fields, idle, std::move(until_read));
  }
  co_return response;
}

}  // namespace paddock::http

#include "llmproxy/waiting_reply.h"

#include "llmproxy/calls.h"

namespace paddock::llmproxy {
namespace {

// The provider's own words and type if it gave any, since they tell a client whether to retry.
std::string in_providers_shape(const Dialect& dialect, int status, const std::string& body) {
  const auto parsed = parse_json(body);
  const Json* error =
      parsed && parsed->is_object() ? parsed->get_object().if_contains("error") : nullptr;
  if (error != nullptr && error->is_object()) return to_text(*parsed);
  return dialect.error_body(status, "upstream",
                            fmt::format("{}: {}", status, printable(shorten(body, 1000))));
}

class WaitingBody final : public http::Body {
 public:
  WaitingBody(const Dialect& dialect, bool streamed, NextTry next_try)
      : dialect_(dialect),
        streamed_(streamed),
        keep_alive_(streamed ? dialect.calls().keep_alive({}) : "\n"),
        next_try_(std::move(next_try)) {}

  Task<Result<std::string_view>> read() override {
    if (!std::exchange(has_begun_, true)) co_return std::string_view(keep_alive_);
    if (!reply_) {
      reply_ = co_await next_try_();
      if (!reply_) co_return std::string_view(keep_alive_);
      if (reply_->status / 100 != 2) co_await put_error_in_body(*reply_);
    }
    if (!reply_->body) co_return std::string_view();
    CO_ASSIGN(const std::string_view piece, co_await reply_->body->read());
    if (piece.empty() && !streamed_ && reply_->status / 100 != 2)
      co_return fail("the call got {} after it had waited", reply_->status);
    co_return piece;
  }

 private:
  Task<> put_error_in_body(http::Response& reply) const {
    const auto body = co_await http::read_whole(reply.body.get(), mib);
    const std::string error = in_providers_shape(dialect_, reply.status, body ? *body : "");
    reply.body = http::string_body(streamed_ ? dialect_.as_event(error) : error);
  }

  const Dialect& dialect_;
  bool streamed_;
  std::string keep_alive_;
  NextTry next_try_;
  std::optional<http::Response> reply_;
  bool has_begun_ = false;
};

}  // namespace

http::Response waiting_reply(const Dialect& dialect, bool streamed, NextTry next_try) {
  http::Response response;
  response.headers.add("Content-Type", streamed ? "text/event-stream" : "application/json");
  response.body = std::make_unique<WaitingBody>(dialect, streamed, std::move(next_try));
  return response;
}

}  // namespace paddock::llmproxy

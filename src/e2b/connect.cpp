#include "e2b/connect.h"

#include "base/crypto.h"
#include "e2b/envelopes.h"

namespace paddock::e2b {
namespace {

class EnvelopedBody final : public http::Body {
 public:
  explicit EnvelopedBody(std::unique_ptr<Messages> messages) : messages_(std::move(messages)) {}

  Task<Result<std::string_view>> read() override {
    if (!messages_) co_return std::string_view();
    const auto next = co_await messages_->next();
    JsonObject end;
    if (!next) {
      end["error"] = connect_error(next.error());
    } else if (const std::optional<Json>& message = *next) {
      bytes_ = envelope(*message);
      co_return bytes_;
    }
    messages_.reset();
    bytes_ = last_envelope(end);
    co_return bytes_;
  }

 private:
  std::unique_ptr<Messages> messages_;  // null once the stream has ended
  std::string bytes_;
};

// The user comes as Basic authentication with no password.
Status check_named_user(const http::Request& request) {
  const std::string header = request.headers.get("authorization");
  if (!header.starts_with("Basic ")) return done;
  const auto pair = base64_decode(header.substr(6));
  if (!pair) return fail(Fault::Invalid, "the user in Authorization is not base64");
  return check_user(pair->substr(0, pair->find(':')));
}

Status check_call(const http::Request& request, std::string_view content_type) {
  if (!request.headers.get("content-type").starts_with(content_type))
    return unsupported("this encoding of a call", fmt::format("send {}", content_type));
  return check_named_user(request);
}

}  // namespace

Result<Duration> timeout_of(const http::Request& request) {
  if (!request.headers.has("connect-timeout-ms")) return forever;
  const std::string text = request.headers.get("connect-timeout-ms");
  const auto number = parse_number(text);
  if (!number || text.size() > 10)
    return fail(Fault::Invalid, "Connect-Timeout-Ms must be a number of up to ten digits");
  return *number == 0 ? forever : Duration(*number);
}

Duration keepalive_of(const http::Request& request) {
  const auto seconds = parse_number(request.headers.get("keepalive-ping-interval"));
  return std::chrono::seconds(std::clamp<std::int64_t>(seconds.value_or(50), 1, 50));
}

Reply<Json> read_unary_request(Call& call) {
  CO_TRY(check_call(call.request, "application/json"));
  co_return co_await read_json(call);
}

Reply<Json> read_stream_request(Call& call) {
  CO_TRY(check_call(call.request, stream_content_type));
  CO_ASSIGN(std::string body,
            co_await http::read_whole(call.request.body.get(), max_message_bytes));
  co_return open_only_envelope(std::move(body));
}

http::Response stream_response(std::unique_ptr<Messages> messages) {
  http::Response response;
  response.headers.add("Content-Type", stream_content_type);
  response.body = std::make_unique<EnvelopedBody>(std::move(messages));
  return response;
}

}  // namespace paddock::e2b

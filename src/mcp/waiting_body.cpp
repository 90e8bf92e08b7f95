#include "mcp/waiting_body.h"

#include "base/json_slices.h"

namespace paddock::mcp {
namespace {

// A client without TLS is only seen to have gone when a write fails.
constexpr Duration beat = 1s;
constexpr std::int64_t beats_per_progress = 3;

}  // namespace

Task<Result<std::string_view>> WaitingBody::read() {
  if (!concluded_) {
    const bool decided = co_await call_->wait(beats_ == 0 ? 0ms : beat);
    if (!decided) {
      const std::string& token = call_->message.progress_token;
      const bool reports = beats_++ % beats_per_progress == 0 && !token.empty();
      out_ = reports ? as_event(progress_message(token, beats_)) : ": waiting for approval\n\n";
      co_return std::string_view(out_);
    }
    concluded_ = true;
    // A request that was cancelled gets no answer.
    if (call_->cancelled) co_return std::string_view();
    http::Response response = co_await conclude_(*call_);
    if (response.status != 200 || !is_event_stream(response)) {
      out_ = co_await as_one_event(std::move(response));
      co_return std::string_view(out_);
    }
    stream_ = std::move(response);
  }
  if (!stream_.body) co_return std::string_view();
  co_return co_await stream_.body->read();
}

// The client has had its status already, so a failure must become a message.
Task<std::string> WaitingBody::as_one_event(http::Response response) {
  const auto text = co_await http::read_whole(response.body.get(), max_message);
  const std::string& id = call_->message.id;
  if (!text) co_return as_event(error_message(id, internal_error, text.error().message));
  if (canonical_id(lenient::value_at(*text, "id")) == canonical_id(id)) co_return as_event(*text);
  co_return as_event(error_message(
      id, internal_error,
      fmt::format("the call was approved, and got {}: {}", response.status, shorten(*text, 300))));
}

}  // namespace paddock::mcp

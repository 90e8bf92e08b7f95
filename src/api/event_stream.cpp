#include "api/event_stream.h"

#include "base/crypto.h"
#include "http/frames.h"

namespace paddock::api {
namespace {

std::string event_for(const http::Frame& frame) {
  const auto event = [](std::string_view name, std::string_view data) {
    return fmt::format("event: {}\ndata: {}\n\n", name, data);
  };
  switch (frame.kind) {
    case http::FrameKind::Stdout:
    case http::FrameKind::Stderr:
      return event(frame.kind == http::FrameKind::Stdout ? "stdout" : "stderr",
                   to_text(JsonObject{{"base64", base64_encode(frame.data)}}));
    case http::FrameKind::Notice:
      return event("notice", to_text(JsonObject{{"text", printable(frame.data, "\n\t")}}));
    case http::FrameKind::Exit:
      return event("exit", frame.data);
    case http::FrameKind::Suspended:
      return event("suspended", "{}");
    case http::FrameKind::Attention:
      return event("attention", frame.data);
  }
  return "";
}

class FrameEvents final : public http::Body {
 public:
  explicit FrameEvents(std::unique_ptr<http::Body> frames) : frames_(std::move(frames)) {}

  Task<Result<std::string_view>> read() override {
    events_.clear();
    while (events_.empty()) {
      CO_ASSIGN(const std::string_view bytes, co_await frames_->read());
      if (bytes.empty()) break;
      buffer_ += bytes;
      while (const auto frame = http::take_frame(buffer_)) events_ += event_for(*frame);
    }
    co_return std::string_view(events_);
  }

 private:
  std::unique_ptr<http::Body> frames_;
  std::string buffer_;
  std::string events_;
};

}  // namespace

bool wants_event_stream(const http::Request& request) {
  return contains(lower(request.headers.get("accept")), "text/event-stream");
}

http::Response event_stream_response(std::unique_ptr<http::Body> events) {
  http::Response response;
  response.headers.add("Content-Type", "text/event-stream");
  response.headers.add("Cache-Control", "no-store");
  response.body = std::move(events);
  return response;
}

std::unique_ptr<http::Body> frames_as_events(std::unique_ptr<http::Body> frames) {
  return std::make_unique<FrameEvents>(std::move(frames));
}

}  // namespace paddock::api

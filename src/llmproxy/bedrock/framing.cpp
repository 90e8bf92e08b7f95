#include "llmproxy/bedrock/framing.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "base/json_slices.h"
#include "base/raw_object.h"
#include "http/aws_events.h"
#include "http/sse.h"

namespace paddock::llmproxy::bedrock {
namespace {

// Marks an event that is no chunk, so that it can be framed again as it came.
constexpr std::string_view other_event = "bedrock.";
constexpr size_t max_name_bytes = 128;

bool is_event_name(std::string_view name) {
  return name.size() <= max_name_bytes && is_word(name, "_-");
}

std::string server_sent(std::string_view name, std::string json) {
  // In JSON a line break is only white space.
  std::ranges::replace(json, '\n', ' ');
  std::ranges::replace(json, '\r', ' ');
  return fmt::format("event: {}\ndata: {}\n\n", name, json);
}

Result<std::string> unframe_chunk(std::string_view payload) {
  std::string json = base64_decode(unquoted(value_at(payload, "bytes"))).value_or("");
  const auto event = RawObject::parse(json);
  const std::string type = event ? event->text("type") : "";
  if (!is_event_name(type))
    return fail(Fault::Invalid, "a chunk holds no event of Anthropic's API");
  return server_sent(type, std::move(json));
}

std::string unframe_exception(const std::string& name, std::string_view payload) {
  RawObject error;
  error.overlay(payload);
  if (error.members().empty()) error.set("message", to_text(Json(printable(payload))));
  error.set("type", to_text(Json(name.ends_with("Exception") ? name : "internalServerException")));
  return server_sent("error", fmt::format(R"({{"type":"error","error":{}}})", error.serialize()));
}

Result<std::string> unframe(http::AwsEvent frame) {
  StringMap& headers = frame.headers;
  const std::string& kind = headers[":message-type"];
  if (kind == "exception")
    return unframe_exception(printable(headers[":exception-type"]), frame.payload);
  if (kind == "error") {
    return unframe_exception(
        "", fmt::format("{}: {}", headers[":error-code"], headers[":error-message"]));
  }
  const std::string& name = headers[":event-type"];
  if (kind != "event" || !is_event_name(name))
    return fail(Fault::Invalid, "a frame is neither an event nor an error");
  if (name == "chunk") return unframe_chunk(frame.payload);
  return server_sent(fmt::format("{}{}", other_event, name), std::move(frame.payload));
}

// `kind` is "event" or "exception".
std::string frame_of(const std::string& kind, std::string_view name, std::string payload) {
  return http::frame_aws_event({{{":message-type", kind},
                                 {fmt::format(":{}-type", kind), shorten(name, max_name_bytes)},
                                 {":content-type", "application/json"}},
                                std::move(payload)});
}

std::string frame(const http::SseEvent& event) {
  if (event.name.starts_with(other_event))
    return frame_of("event", event.name.substr(other_event.size()), event.data);
  if (auto error = RawObject::parse(event.name == "error" ? value_at(event.data, "error") : "")) {
    const std::string type = error->text("type");
    error->remove("type");
    if (type.ends_with("Exception")) return frame_of("exception", type, error->serialize());
    // Anthropic's own errors have no code, and came as chunks.
    if (!error->get("code").empty()) {
      const bool is_final = type != "api_error" && type != "rate_limit_error";
      return frame_of("exception", is_final ? "validationException" : "internalServerException",
                      error->serialize());
    }
  }
  // A comment is a sign of life.
  const std::string bytes = base64_encode(event.data.empty() ? R"({"type":"ping"})" : event.data);
  return frame_of("event", "chunk", fmt::format(R"({{"bytes":"{}"}})", bytes));
}

class UnframedBody final : public http::Body {
 public:
  explicit UnframedBody(std::unique_ptr<http::Body> frames) : frames_(std::move(frames)) {}

  Task<Result<std::string_view>> read() override {
    events_.clear();
    while (events_.empty() && !damage_) {
      CO_ASSIGN(const std::string_view piece, co_await frames_->read());
      if (piece.empty() && splitter_.is_between_frames()) break;
      if (const Status taken = take(piece); !taken)
        damage_ = taken.error().within("cannot read Bedrock's stream");
    }
    // What came before the damage goes first, since it tells what the call has cost.
    if (events_.empty() && damage_) co_return *damage_;
    co_return std::string_view(events_);
  }

 private:
  Status take(std::string_view piece) {
    if (piece.empty()) return fail(Fault::Invalid, "it ends within a frame");
    splitter_.feed(piece);
    for (;;) {
      ASSIGN(std::optional<http::AwsEvent> next, splitter_.next());
      if (!next) return done;
      ASSIGN(const std::string event, unframe(std::move(*next)));
      events_ += event;
    }
  }

  std::unique_ptr<http::Body> frames_;
  http::AwsEventSplitter splitter_;
  std::string events_;
  std::optional<Error> damage_;
};

class FramedBody final : public http::Body {
 public:
  explicit FramedBody(std::unique_ptr<http::Body> events) : events_(std::move(events)) {}

  Task<Result<std::string_view>> read() override {
    frames_.clear();
    while (frames_.empty() && !ended_) {
      const auto piece = co_await events_->read();
      // A connection that was cut stays so, since clients then try again.
      if (!piece && piece.error().kind != Fault::Invalid) co_return piece.error();
      ended_ = !piece || piece->empty();
      if (piece) {
        splitter_.feed(*piece);
        while (const auto event = splitter_.next()) frames_ += frame(*event);
      } else {
        const JsonObject error{{"message", "Paddock: " + printable(piece.error().message)}};
        frames_ = frame_of("exception", "internalServerException", to_text(error));
      }
    }
    co_return std::string_view(frames_);
  }

 private:
  std::unique_ptr<http::Body> events_;
  http::SseSplitter splitter_;
  std::string frames_;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<http::Body> unframed(std::unique_ptr<http::Body> frames) {
  return std::make_unique<UnframedBody>(std::move(frames));
}

std::unique_ptr<http::Body> framed(std::unique_ptr<http::Body> events) {
  return std::make_unique<FramedBody>(std::move(events));
}

}  // namespace paddock::llmproxy::bedrock

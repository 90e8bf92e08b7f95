#include "e2b/process_events.h"

#include "api/commands.h"
#include "base/crypto.h"

namespace paddock::e2b {
namespace {

Json process_event(std::string_view kind, JsonObject details) {
  JsonObject event;
  event[kind] = std::move(details);
  return JsonObject{{"event", std::move(event)}};
}

Result<Json> end_event(std::string_view exit_frame) {
  ASSIGN(const auto exit, contract::parse<contract::Exit>(exit_frame));
  if (exit.reason == "timeout")
    return fail(Fault::Timeout, "the command's time ran out, and it was killed");
  if (exit.reason != "exited")
    return gone(fmt::format("the sandbox ended before the command did ({})", exit.reason));
  const std::string status = fmt::format("exit status {}", exit.exit_code);
  JsonObject end{{"exitCode", exit.exit_code}, {"exited", true}, {"status", status}};
  if (exit.exit_code != 0) end["error"] = status;
  return process_event("end", std::move(end));
}

class ProcessEvents final : public Messages {
 public:
  explicit ProcessEvents(ProcessStream stream) : stream_(std::move(stream)) {}

  Task<Result<std::optional<Json>>> next() override {
    if (!std::exchange(has_begun_, true)) co_return start_event();
    if (const std::uint64_t missed = std::exchange(stream_.missed, 0); missed > 0)
      co_return data_event(false, fmt::format("paddock: {}\n", api::notice_of_missed(missed)));
    if (has_ended_) co_return std::optional<Json>();
    if (std::chrono::floor<Duration>(Clock::now() - began_) >= stream_.timeout)
      co_return fail(Fault::Timeout, "the time for following the command ran out");
    CO_ASSIGN(const http::Frame frame, co_await next_frame());
    const bool is_stdout = frame.kind == http::FrameKind::Stdout;
    if ((is_stdout || frame.kind == http::FrameKind::Stderr) && !frame.data.empty())
      co_return data_event(is_stdout, frame.data);
    if (frame.kind != http::FrameKind::Exit) co_return keepalive_event();
    has_ended_ = true;
    CO_ASSIGN(Json end, end_event(frame.data));
    co_return std::optional<Json>(std::move(end));
  }

 private:
  using Clock = std::chrono::steady_clock;

  Task<Result<http::Frame>> next_frame() {
    for (;;) {
      if (auto frame = http::take_frame(buffer_)) co_return std::move(*frame);
      CO_ASSIGN(const std::string_view bytes, co_await stream_.frames->read());
      if (bytes.empty()) co_return fail("the command's output ended before the command");
      buffer_ += bytes;
    }
  }

  std::optional<Json> start_event() const { return process_event("start", {{"pid", stream_.pid}}); }
  static std::optional<Json> keepalive_event() { return process_event("keepalive", {}); }

  std::optional<Json> data_event(bool is_stdout, std::string_view bytes) const {
    std::string_view name = is_stdout ? "stdout" : "stderr";
    if (stream_.has_terminal) name = "pty";
    JsonObject data;
    data[name] = base64_encode(bytes);
    return process_event("data", std::move(data));
  }

  ProcessStream stream_;
  Clock::time_point began_ = Clock::now();
  std::string buffer_;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Messages> process_events(ProcessStream stream) {
  return std::make_unique<ProcessEvents>(std::move(stream));
}

}  // namespace paddock::e2b

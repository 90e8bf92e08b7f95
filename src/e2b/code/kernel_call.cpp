#include "e2b/code/kernel_call.h"

namespace paddock::e2b {
namespace {

constexpr std::string_view boot_script =
    "import json,sys;parcel=json.loads(sys.stdin.buffer.readline());"
    "exec(parcel['files']['__init__.py'])";
constexpr size_t max_complaint_bytes = 1000;
constexpr size_t max_verdict_bytes = mib;
constexpr std::int64_t exit_not_found = 127;

std::string parcel_for(const KernelRequest& request) {
  JsonObject parcel = contract::encode(request);
  parcel["program"] = "client";
  parcel["boot"] = boot_script;
  parcel["files"] = JsonObject{
#include "generated/kernels.inc"
  };
  return to_text(std::move(parcel)) + "\n";
}

}  // namespace

Reply<std::unique_ptr<KernelCall>> KernelCall::start(const Call& call,
                                                     std::shared_ptr<session::Session> session,
                                                     const KernelRequest& request) {
  // The last two words are for whoever reads the timeline.
  RunRequest run{.arguments = {"python3", "-I", "-S", "-c", std::string(boot_script),
                               request.action, request.context},
                 .attach = true,
                 .by = call.actor,
                 .input = parcel_for(request)};
  CO_ASSIGN(const auto process, co_await session->exec(std::move(run)));
  CO_ASSIGN(api::Errand errand, api::Errand::take(process, call.request.abandoned));
  auto started = std::make_unique<KernelCall>(std::move(errand), session);
  CO_TRY(co_await started->read_verdict());
  co_return started;
}

Task<Status> KernelCall::read_verdict() {
  CO_ASSIGN(const std::string line, co_await next_line());
  const auto verdict = parse_json(line.size() <= max_verdict_bytes ? line : "");
  if (!verdict || !verdict->is_object())
    co_return fail("the sandbox's python3 printed this: {}", shorten(line, max_complaint_bytes));
  const Json* reply = verdict->as_object().if_contains("reply");
  if (reply == nullptr) {
    co_return Error{text_of(verdict->as_object(), "message"),
                    fault_with_code(text_of(verdict->as_object(), "fault"))};
  }
  reply_ = *reply;
  co_return done;
}

Reply<std::string> KernelCall::next_line() {
  while (true) {
    if (auto line = lines_.take()) co_return std::move(*line);
    CO_ASSIGN(const auto frame, co_await errand_.next());
    if (!frame) break;
    if (frame->kind == http::FrameKind::Stdout) {
      CO_TRY(lines_.add(frame->data));
      continue;
    }
    complaint_ += frame->data;
    complaint_.erase(0, complaint_.size() - std::min(complaint_.size(), max_complaint_bytes));
  }
  if (errand_.exit_code() == 0) co_return std::string();
  if (errand_.exit_code() == exit_not_found)
    co_return unsupported("running code without python3", "add it to the sandbox's template");
  co_return fail("the program that runs cells ended with {}: {}", errand_.exit_code(),
                 trim(complaint_));
}

Task<Result<std::string_view>> KernelCall::read() {
  if (has_failed_) co_return std::string_view();
  auto line = co_await next_line();
  if (line) co_return std::string_view(line_ = std::move(*line));
  // An SDK takes a broken connection for the sandbox's end.
  const auto session = session_.lock();
  // A jail that is being stopped loses its processes a moment before it has ended.
  const Duration patience = errand_.exit_code() > 128 ? 2000ms : 0ms;
  if (!session) co_return line.error();
  const bool is_running = co_await session->pause_for(patience);
  if (!is_running) {
    co_await session->wait_until_announced();
    co_return line.error();
  }
  has_failed_ = true;
  const std::string why = printable(line.error().message, "\n");
  const JsonObject error{
      {"type", "error"}, {"name", "SandboxError"}, {"value", why}, {"traceback", why}};
  co_return std::string_view(line_ = to_text(error) + "\n");
}

}  // namespace paddock::e2b

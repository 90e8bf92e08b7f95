#include "api/tools/errand.h"

#include <csignal>
#include "contract/messages/commands.h"

namespace paddock::api {

Result<Errand> Errand::take(std::shared_ptr<session::Process> process,
                            std::shared_ptr<Cancellation> abandoned) {
  Errand errand;
  ASSIGN(errand.view_, process->view(abandoned, true, {}));
  errand.process_ = std::move(process);
  errand.abandoned_ = std::move(abandoned);
  return errand;
}

Task<Result<std::uint64_t>> Errand::feed(http::Body* body) {
  // A command that does not read would keep the write waiting.
  const Cleanup watch = abandoned_->on_cancel([this] {
    process_->signal(SIGKILL, true);
    process_->close_stream(0);
  });
  std::uint64_t total = 0;
  while (body != nullptr) {
    if (abandoned_->cancelled()) co_return fail("the client went away");
    CO_ASSIGN(const std::string_view bytes, co_await body->read());
    if (bytes.empty()) break;
    for (size_t at = 0; at < bytes.size(); at += mib) {
      const std::string piece(bytes.substr(at, mib));
      CO_TRY(co_await process_->write_input(piece, total));
      total += piece.size();
    }
  }
  process_->close_stream(0);
  co_return total;
}

Task<Result<std::optional<http::Frame>>> Errand::next() {
  while (exit_code_ < 0) {
    if (abandoned_->cancelled()) co_return fail("the client went away");
    std::optional<http::Frame> frame = http::take_frame(buffer_);
    if (!frame) {
      CO_ASSIGN(const std::string_view bytes, co_await view_->read());
      if (bytes.empty()) co_return fail("the command's output ended before the command");
      buffer_ += bytes;
    } else if (frame->kind == http::FrameKind::Exit) {
      CO_ASSIGN(const auto exit, contract::parse<contract::Exit>(frame->data));
      exit_code_ = exit.exit_code;
    } else if (frame->kind == http::FrameKind::Stdout || frame->kind == http::FrameKind::Stderr) {
      co_return frame;
    }
  }
  co_return std::optional<http::Frame>();
}

}  // namespace paddock::api

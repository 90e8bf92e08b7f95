#pragma once

#include "session/session.h"

namespace paddock::api {

// A command in a jail whose output the daemon itself takes. Destroying this kills it.
class Errand {
 public:
  // `process` was started with `attach`. Once `abandoned` fires, reading fails.
  static Result<Errand> take(std::shared_ptr<session::Process> process,
                             std::shared_ptr<Cancellation> abandoned);

  // Writes all of `body`, which may be null, to stdin and ends it. Returns the number of bytes.
  Task<Result<std::uint64_t>> feed(http::Body* body);
  // The next bytes of stdout or stderr; nothing once the command has exited.
  Task<Result<std::optional<http::Frame>>> next();
  std::int64_t exit_code() const { return exit_code_; }

 private:
  std::shared_ptr<session::Process> process_;
  std::shared_ptr<Cancellation> abandoned_;
  std::unique_ptr<http::Body> view_;
  std::string buffer_;
  std::int64_t exit_code_ = -1;
};

}  // namespace paddock::api

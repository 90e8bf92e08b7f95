#include "api/tools/file_command.h"

#include "jail/built_in/built_in.h"
#include "plan/file_plan.h"

namespace paddock::api {
namespace {

constexpr size_t max_complaint_bytes = 2 * kib;

Fault fault_of_errno(int code) {
  switch (code) {
    case ENOENT:
      return Fault::NotFound;
    case EISDIR:
      return Fault::IsFolder;
    case EINVAL:
    case ENOTDIR:
    case ENAMETOOLONG:
      return Fault::Invalid;
    case E2BIG:
      return Fault::TooLarge;
    default:
      return Fault::Conflict;
  }
}

}  // namespace

Status check_takes_commands(session::Session& session) {
  if (session.ending().cancelled()) return fail(Fault::Conflict, "the jail has ended");
  return session.oversight().check_not_frozen();
}

Task<Result<std::unique_ptr<FileCommand>>> FileCommand::start(JailFiles files, Strings words) {
  session::Session& session = *files.session;
  CO_TRY(check_takes_commands(session));
  jail::Command command = jail::built_in_command(
      std::move(words), plan::folder_in_jail(session.facilities().state, session.sandbox(), ""));
  command.environment[jail::fleeting_variable] = join(files.fleeting, ":");
  const auto process = session.commands().start(command, false);
  process->expect_owner();
  CO_TRY(co_await process->wait_until_started());
  CO_ASSIGN(Errand errand, Errand::take(process, files.abandoned));
  co_return std::make_unique<FileCommand>(std::move(errand), files.stay);
}

Task<Result<std::string_view>> FileCommand::read() {
  for (;;) {
    CO_ASSIGN(auto frame, co_await errand_.next());
    if (!frame) break;
    if (frame->kind == http::FrameKind::Stdout)
      co_return std::string_view(piece_ = std::move(frame->data));
    if (complaint_.size() < max_complaint_bytes) complaint_ += frame->data;
  }
  if (errand_.exit_code() != 0) co_return failure();
  co_return std::string_view();
}

Error FileCommand::failure() const {
  const auto code = static_cast<int>(errand_.exit_code());
  if (code == jail::no_built_ins) {
    return fail(Fault::Conflict,
                "an earlier release of Paddock started this jail; stop the sandbox, or start it "
                "again, to reach its files (in a service, restart the launcher first)");
  }
  if (complaint_.empty())
    return fail(Fault::Conflict, "its command in the jail ended with {}", code);
  std::string why = printable(shorten(trim(complaint_), max_complaint_bytes));
  if (why.starts_with("tar: ")) return {std::move(why), Fault::Conflict};  // its code is no errno
  return {std::move(why), fault_of_errno(code), code};
}

}  // namespace paddock::api

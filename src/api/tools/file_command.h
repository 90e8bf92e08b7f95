#pragma once

#include "api/tools/errand.h"
#include "api/tools/jail_files.h"

namespace paddock::api {

// One of the jail's built-in commands, as its stdout. Its failure is an error that quotes its
// stderr and has its errno. Destroying this kills it.
class FileCommand final : public http::Body {
 public:
  static Task<Result<std::unique_ptr<FileCommand>>> start(JailFiles files, Strings words);

  FileCommand(Errand errand, std::shared_ptr<Cleanup> stay)
      : stay_(std::move(stay)), errand_(std::move(errand)) {}

  Task<Result<std::uint64_t>> feed(http::Body* input) { return errand_.feed(input); }
  Task<Result<std::string_view>> read() override;

 private:
  Error failure() const;

  std::shared_ptr<Cleanup> stay_;
  Errand errand_;
  std::string piece_;
  std::string complaint_;
};

Status check_takes_commands(session::Session& session);

// Reads what the command `watch` writes. Returns once that watches. Cancelling `over` must end
// the command's reads.
Task<Result<std::unique_ptr<FolderChanges>>> follow_changes(Loop& loop,
                                                            std::unique_ptr<FileCommand> command,
                                                            std::shared_ptr<Cancellation> over);

}  // namespace paddock::api

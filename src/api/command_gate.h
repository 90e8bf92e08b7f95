#pragma once

#include "api/gate.h"

// Commands at the tool gate. Each is judged as a call of the MCP server's `exec`.

namespace paddock::api {

// A start without a command repeats the last one, which is then judged.
Task<Status> judge_start(const Call& call, supervisor::EntryPtr entry, RunRequest request,
                         plan::Secrets secrets);

Task<Status> judge_command(const Call& call, supervisor::EntryPtr entry, const RunRequest& request);

// For what is about to be written to a running command. Only a shell's input is judged.
// Returns what its unfinished line will be once the bytes are written.
Task<Result<std::string>> judge_input(const Call& call, supervisor::EntryPtr entry,
                                      const session::Process& process, std::string_view bytes);

}  // namespace paddock::api

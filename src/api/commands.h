#pragma once

#include "api/call.h"

// A sandbox's commands, for each protocol that offers them. The sandbox is the call's.

namespace paddock::api {

using ProcessPtr = std::shared_ptr<session::Process>;

// A command that the daemon still relays.
struct LiveCommand {
  supervisor::EntryPtr entry;
  ProcessPtr process;
};

RunRequest run_request_of(const Call& call, const contract::Launch& request);
jail::WindowSize window_of(const contract::Window& window);

// Checks the request, takes it through the gate, and returns once the command runs. With
// `followed`, the caller goes on to Process::follow(), and misses nothing.
Task<Result<LiveCommand>> start_command(const Call& call, const contract::Exec& request,
                                        bool followed = false);
Task<Result<LiveCommand>> find_live_command(const Call& call, std::int64_t id);
// Through the gate, and otherwise as Process::write_input().
Task<Result<std::uint64_t>> write_to_command(const Call& call, const LiveCommand& command,
                                             std::string bytes, std::optional<std::uint64_t> at);

// With its output. It waits up to `patience` for the command to end.
Task<Result<store::CommandRecord>> read_command(const Call& call, supervisor::EntryPtr entry,
                                                std::int64_t id, Duration patience);
// The frames of an ended command's output, as Process::view() has them.
Result<std::unique_ptr<http::Body>> recorded_frames(const store::CommandRecord& command,
                                                    const contract::OutputQuery& query);
std::string notice_of_missed(std::uint64_t bytes);

// The control API's reply with a command's output.
http::Response frames_response(const Call& call, std::unique_ptr<http::Body> frames,
                               std::int64_t id, bool has_terminal);
Result<http::Response> output_response(const Call& call, session::Process& process,
                                       const contract::OutputQuery& query);

}  // namespace paddock::api

#include "api/commands.h"

#include "api/command_gate.h"
#include "api/event_stream.h"
#include "plan/file_plan.h"

namespace paddock::api {
namespace {

constexpr size_t max_input_bytes = 8 * mib;
constexpr size_t max_tag_bytes = 256;
constexpr size_t max_argument_bytes = 2 * mib;
constexpr Duration longest_timeout = 365 * 24h;

// A client that names the id need not wait for the store with each key that it types. That also
// finds a sandbox which went with its jail, until its client has had its output.
Task<Result<supervisor::EntryPtr>> entry_with_processes(const Call& call) {
  const supervisor::EntryPtr known = call.lifecycle.registry.in_use(call.parameters[0]);
  if (known && known->record().owner == call.owner && call.may_touch(known->record().name))
    co_return known;
  co_return co_await call.entry();
}

Status check_exec(const contract::Exec& request) {
  const auto both = [](std::string_view one, std::string_view other) {
    return fail(Fault::Invalid, "\"{}\" does not go with \"{}\"", one, other);
  };
  if (request.wait && request.attach) return both("wait", "attach");
  if (request.input && request.terminal) return both("stdin", "terminal");
  if (!request.cwd.empty() && !request.folder.empty()) return both("cwd", "folder");
  if (!request.env.empty() && !request.environment.empty()) return both("env", "environment");
  if (request.timeout_ms < 0 || request.timeout_ms > longest_timeout.count())
    return fail(Fault::Invalid, "a timeout is from 0, for none, to a year");
  if (request.input && request.input->size() > max_input_bytes) {
    return fail(Fault::TooLarge, "\"stdin\" has at most {}; write more to the running command",
                format_size(max_input_bytes));
  }
  if (join(request.command, " ").size() > max_argument_bytes)
    return fail(Fault::TooLarge, "a command has at most {}", format_size(max_argument_bytes));
  if (request.tag.size() > max_tag_bytes)
    return fail(Fault::TooLarge, "a tag has at most {} bytes", max_tag_bytes);
  return done;
}

RunRequest exec_request_of(const Call& call, const Sandbox& sandbox,
                           const contract::Exec& request) {
  RunRequest run = run_request_of(call, request);
  const std::string folder = std::exchange(run.folder, "");
  run.cwd = folder.empty() ? request.cwd : plan::place_in_jail(sandbox, folder);
  run.variables = request.env;
  run.variables.merge(run.environment);
  run.timeout = Duration(request.timeout_ms);
  run.input = request.input;
  run.tag = request.tag;
  return run;
}

// What an earlier try has brought is not written again, and so not judged again.
std::string_view not_yet_written(const session::Process& process, std::string_view bytes,
                                 std::optional<std::uint64_t> at) {
  const std::uint64_t end = process.log(0).end();
  const std::uint64_t repeated = process.has_terminal() ? 0 : end - std::min(end, at.value_or(end));
  return bytes.substr(std::min(repeated, bytes.size()));
}

}  // namespace

jail::WindowSize window_of(const contract::Window& window) {
  const auto side = [](std::int64_t value, std::int64_t otherwise) {
    return static_cast<std::uint16_t>(value > 0 && value <= 0xFFFF ? value : otherwise);
  };
  return {side(window.rows, 24), side(window.columns, 80)};
}

RunRequest run_request_of(const Call& call, const contract::Launch& request) {
  RunRequest run{.arguments = request.command,
                 .folder = request.folder,
                 .environment = request.environment,
                 .umask = static_cast<std::uint32_t>(request.umask) & 0777U,
                 .merge_stderr = request.merge_stderr,
                 .attach = request.attach,
                 .by = call.actor};
  if (request.terminal) run.terminal = window_of(*request.terminal);
  return run;
}

Task<Result<LiveCommand>> start_command(const Call& call, const contract::Exec& request,
                                        bool followed) {
  CO_TRY(check_exec(request));
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto session, co_await call.lifecycle.starter.awake(entry));
  RunRequest run = exec_request_of(call, session->sandbox(), request);
  run.followed = followed;
  CO_TRY(co_await judge_command(call, entry, run));
  CO_ASSIGN(const auto process, co_await session->exec(std::move(run)));
  if (request.wait) process->close_stream(0);
  co_return LiveCommand{entry, process};
}

Task<Result<LiveCommand>> find_live_command(const Call& call, std::int64_t id) {
  CO_ASSIGN(const auto entry, co_await entry_with_processes(call));
  // A server's input is the gate's alone, and so is that of the daemon's own commands.
  if (entry->session && id < session::unannounced_ids && entry->record().companion() == nullptr) {
    if (auto found = entry->session->commands().find(id)) co_return LiveCommand{entry, found};
  }
  co_return fail(Fault::NotFound, "that command of {} is not running", entry->record().name);
}

Task<Result<std::uint64_t>> write_to_command(const Call& call, const LiveCommand& command,
                                             std::string bytes, std::optional<std::uint64_t> at) {
  session::Process& process = *command.process;
  while (true) {
    const std::string line = process.unfinished_line;
    const std::string_view fresh = not_yet_written(process, bytes, at);
    CO_ASSIGN(std::string rest, co_await judge_input(call, command.entry, process, fresh));
    // Input that came during that wait has made another command of these bytes.
    if (line != process.unfinished_line ||
        fresh.size() != not_yet_written(process, bytes, at).size())
      continue;
    process.unfinished_line = std::move(rest);
    auto end = co_await process.write_input(std::move(bytes), at);
    if (!end) process.unfinished_line = line;
    co_return end;
  }
}

Task<Result<store::CommandRecord>> read_command(const Call& call, supervisor::EntryPtr entry,
                                                std::int64_t id, Duration patience) {
  const std::shared_ptr<session::Session> session = entry->session;
  ProcessPtr process;
  if (session) {
    process = session->commands().find(id);
    // One that has exited is on record in a moment.
    if (!process || process->has_finished()) patience = forever;
    co_await session->journal().wait_for(id, patience, *call.request.abandoned);
  }
  const std::string sandbox = entry->record().id;
  CO_ASSIGN(store::CommandRecord command,
            co_await call.facilities.store.call(store::load_command, sandbox, id));
  if (command.ended_at) co_return command;
  if (!process || session->journal().find(id) == nullptr) {
    if (patience == forever) co_return fail("the end of that command could not be recorded");
    co_return command;
  }
  command.output = process->tails(session->secrets().get());
  co_return command;
}

Result<std::unique_ptr<http::Body>> recorded_frames(const store::CommandRecord& command,
                                                    const contract::OutputQuery& query) {
  constexpr size_t frame_bytes = 64 * kib;
  std::string frames;
  std::uint64_t missed = 0;
  for (const size_t stream : {0, 1}) {
    const store::StreamTail& tail = command.output.at(stream);
    const std::uint64_t wanted = stream == 0 ? query.out : query.err;
    if (wanted > tail.end) return fail(Fault::Invalid, "there is not that much output");
    const std::uint64_t first = std::max(wanted, tail.from);
    missed += first - wanted;
    for (size_t at = first - tail.from; at < tail.bytes.size(); at += frame_bytes) {
      frames += http::encode_frame(stream == 0 ? http::FrameKind::Stdout : http::FrameKind::Stderr,
                                   std::string_view(tail.bytes).substr(at, frame_bytes));
    }
  }
  if (missed > 0 && query.own)
    return fail(Fault::Conflict, "part of the command's output is no longer kept");
  if (missed > 0)
    frames.insert(0, http::encode_frame(http::FrameKind::Notice, notice_of_missed(missed)));
  const contract::Exit exit{.exit_code = command.exit_code.value_or(session::exit_killed),
                            .reason = command.reason};
  return http::string_body(
      frames + http::encode_frame(http::FrameKind::Exit, to_text(contract::encode(exit))));
}

std::string notice_of_missed(std::uint64_t bytes) {
  return fmt::format("{} earlier bytes of this command's output are no longer kept", bytes);
}

http::Response frames_response(const Call& call, std::unique_ptr<http::Body> frames,
                               std::int64_t id, bool has_terminal) {
  http::Response response;
  if (wants_event_stream(call.request)) {
    response = event_stream_response(frames_as_events(std::move(frames)));
  } else {
    response.headers.add("Content-Type", http::frames_content_type);
    response.body = std::move(frames);
  }
  response.headers.add("Paddock-Process", std::to_string(id));
  response.headers.add("Paddock-Terminal", has_terminal ? "1" : "0");
  return response;
}

Result<http::Response> output_response(const Call& call, session::Process& process,
                                       const contract::OutputQuery& query) {
  ASSIGN(auto frames, process.view(call.request.abandoned, query.own, {0, query.out, query.err}));
  return frames_response(call, std::move(frames), process.id(), process.has_terminal());
}

}  // namespace paddock::api

// envd's service process.Process. A "pid" is the command's number in the control API.

#include <csignal>

#include "api/commands.h"
#include "base/crypto.h"
#include "e2b/process_events.h"
#include "e2b/process_messages.h"

namespace paddock::e2b {
namespace process {
namespace {

using api::LiveCommand;

// The jail's main command is none of the client's.
Reply<std::vector<store::CommandRecord>> running_commands(const Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  const std::string sandbox = entry->record().id;
  const store::CommandFilter filter{.after = contract::main_command, .running = true};
  CO_ASSIGN(auto records,
            co_await call.facilities.store.call(store::list_commands, sandbox, filter));
  std::erase_if(records, [&](const store::CommandRecord& record) {
    const auto live = entry->session ? entry->session->commands().find(record.process) : nullptr;
    return !live || live->has_finished();
  });
  co_return records;
}

Reply<std::int64_t> number_of_chosen(const Call& call, const Selector& selector) {
  if (selector.pid > contract::main_command) co_return selector.pid;
  if (!selector.tag.empty()) {
    CO_ASSIGN(const auto records, co_await running_commands(call));
    const auto found = std::ranges::find(records, selector.tag, &store::CommandRecord::tag);
    if (found != records.end()) co_return found->process;
  }
  co_return fail(Fault::NotFound, "no such command is running");
}

Reply<LiveCommand> chosen(const Call& call, const Selector& selector) {
  CO_ASSIGN(const std::int64_t id, co_await number_of_chosen(call, selector));
  CO_ASSIGN(LiveCommand command, co_await api::find_live_command(call, id));
  if (command.process->has_finished()) co_return fail(Fault::NotFound, "that command has ended");
  co_return command;
}

contract::Window window_in(const Pty& pty) {
  return {.rows = pty.size.rows, .columns = pty.size.cols};
}

std::unique_ptr<Messages> follow(const Call& call, session::Process& command, Duration timeout) {
  ProcessStream stream{command.id(), command.has_terminal(), nullptr, 0, timeout};
  const Duration silence = std::min(keepalive_of(call.request), timeout);
  stream.frames = command.follow(call.request.abandoned, silence, stream.missed);
  return process_events(std::move(stream));
}

// The call's deadline is the command's too, also once the client has gone.
StreamReply start(Call& call, const Start& request) {
  CO_ASSIGN(const Duration timeout, timeout_of(call.request));
  contract::Exec exec;
  exec.command = request.process.args;
  exec.command.insert(exec.command.begin(), request.process.cmd);
  exec.env = request.process.envs;
  exec.cwd = request.process.cwd;
  if (exec.cwd == "~" || exec.cwd.starts_with("~/")) {
    CO_ASSIGN(auto sandbox, co_await call.sandbox());
    exec.cwd.replace(0, 1, sandbox.jail.environment["HOME"]);
  }
  exec.tag = request.tag;
  if (timeout != forever) exec.timeout_ms = timeout.count();
  if (request.pty) {
    exec.terminal = window_in(*request.pty);
    exec.merge_stderr = true;
  } else if (!request.has_stdin) {
    exec.input = "";
  }
  CO_ASSIGN(const LiveCommand command, co_await api::start_command(call, exec, true));
  co_return follow(call, *command.process, forever);
}

StreamReply connect(Call& call, const Choice& request) {
  CO_TRY(call.require("run", "following a command, which can hold it up,"));
  CO_ASSIGN(const Duration timeout, timeout_of(call.request));
  CO_ASSIGN(const std::int64_t id, co_await number_of_chosen(call, request.process));
  const auto live = co_await api::find_live_command(call, id);
  if (live && !live->process->has_finished()) co_return follow(call, *live->process, timeout);
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto record, co_await api::read_command(call, entry, id, forever));
  const contract::OutputQuery kept{.out = record.output[0].from, .err = record.output[1].from};
  ProcessStream stream{.pid = id, .has_terminal = record.terminal, .missed = kept.out + kept.err};
  CO_ASSIGN(stream.frames, api::recorded_frames(record, kept));
  co_return process_events(std::move(stream));
}

Json listed(const store::CommandRecord& record, const session::Journal::Open* open) {
  Config config{.args = record.arguments, .cwd = record.cwd};
  if (!config.args.empty()) {
    config.cmd = config.args.front();
    config.args.erase(config.args.begin());
  }
  if (open != nullptr) config.envs = open->variables;
  JsonObject entry{{"pid", record.process}, {"config", contract::encode(config)}};
  if (!record.tag.empty()) entry["tag"] = record.tag;
  return entry;
}

Reply<Json> list(Call& call, const contract::Nothing& /*request*/) {
  CO_ASSIGN(const auto session, co_await call.awake());
  CO_ASSIGN(const auto records, co_await running_commands(call));
  JsonArray processes;
  for (const store::CommandRecord& record : records)
    processes.push_back(listed(record, session->journal().find(record.process)));
  JsonObject reply;
  reply["processes"] = std::move(processes);
  co_return Json(std::move(reply));
}

Reply<Json> send_input(Call& call, const SendInput& request) {
  CO_ASSIGN(const LiveCommand command, co_await chosen(call, request.process));
  const Input& input = request.input;
  if (!input.typed.empty() && !input.piped.empty())
    co_return fail(Fault::Invalid, "input is for stdin or for a terminal, and not both");
  const auto bytes = base64_decode(input.piped + input.typed);
  if (!bytes) co_return fail(Fault::Invalid, "the input is not base64");
  CO_TRY(co_await api::write_to_command(call, command, *bytes, std::nullopt));
  co_return Json(JsonObject());
}

Reply<Json> close_stdin(Call& call, const Choice& request) {
  CO_ASSIGN(const LiveCommand command, co_await chosen(call, request.process));
  if (command.process->has_terminal())
    co_return fail(Fault::Invalid, "a terminal's input cannot be closed; send Ctrl-D");
  command.process->close_stream(0);
  co_return Json(JsonObject());
}

// To the whole group, since the process that the SDK starts is only the shell.
Reply<Json> send_signal(Call& call, const SendSignal& request) {
  const bool kills = request.signal == "SIGNAL_SIGKILL" || request.signal == SIGKILL;
  if (!kills && request.signal != "SIGNAL_SIGTERM" && request.signal != SIGTERM)
    co_return fail(Fault::Invalid, "the signal is SIGNAL_SIGTERM or SIGNAL_SIGKILL");
  CO_ASSIGN(const LiveCommand command, co_await chosen(call, request.process));
  command.process->signal(kills ? SIGKILL : SIGTERM, true);
  co_return Json(JsonObject());
}

Reply<Json> update(Call& call, const Update& request) {
  CO_ASSIGN(const LiveCommand command, co_await chosen(call, request.process));
  if (!command.process->has_terminal())
    co_return fail(Fault::Invalid, "that command has no terminal");
  command.process->resize(api::window_of(window_in(request.pty)));
  co_return Json(JsonObject());
}

}  // namespace
}  // namespace process

Routes process_routes() {
  namespace native = contract::routes;
  return {streamed("/process.Process/Start", native::exec, process::start),
          streamed("/process.Process/Connect", native::read_output, process::connect),
          unary("/process.Process/List", native::list_commands, process::list),
          unary("/process.Process/SendInput", native::write_input, process::send_input),
          unary("/process.Process/CloseStdin", native::close_stream, process::close_stdin),
          unary("/process.Process/SendSignal", native::send_signal, process::send_signal),
          unary("/process.Process/Update", native::resize_terminal, process::update)};
}

}  // namespace paddock::e2b

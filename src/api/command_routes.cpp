#include <csignal>

#include "api/commands.h"
#include "api/endpoints.h"
#include "api/tools/text.h"
#include "base/crypto.h"

namespace paddock::api {
namespace {

constexpr std::int64_t commands_per_page = 200;

std::int64_t process_in(const Call& call) {
  return parse_number(call.parameters[1]).value_or(0);
}

Task<Result<ProcessPtr>> find_process(const Call& call) {
  CO_ASSIGN(const LiveCommand command, co_await find_live_command(call, process_in(call)));
  co_return command.process;
}

contract::Command summary_of(const store::CommandRecord& record) {
  contract::Command command{{record.process}};
  command.command = record.arguments;
  command.cwd = record.cwd;
  command.tag = record.tag;
  command.by = record.by;
  command.state = record.ended_at ? "ended" : "running";
  command.started_at = format_time(record.started_at);
  if (record.ended_at) command.ended_at = format_time(*record.ended_at);
  command.exit_code = record.exit_code;
  command.reason = contract::unless_empty(record.reason);
  return command;
}

// A character that a cut or the present moment has split does not make the rest binary.
void show_stream(const store::StreamTail& tail, bool has_ended, std::optional<std::string>& text,
                 std::string& base64) {
  std::string_view bytes = tail.bytes;
  for (int dropped = 0; tail.from > 0 && dropped < 3 && !bytes.empty(); ++dropped) {
    if ((static_cast<unsigned char>(bytes.front()) & 0xC0U) == 0x80U) bytes.remove_prefix(1);
  }
  if (!has_ended) bytes = bytes.substr(0, store::whole_characters(bytes));
  text = as_text(bytes);
  if (!is_utf8(bytes)) base64 = base64_encode(tail.bytes);
}

contract::Command with_output(const store::CommandRecord& record) {
  contract::Command command = summary_of(record);
  const auto& [out, err] = record.output;
  show_stream(out, record.ended_at.has_value(), command.out, command.out_base64);
  show_stream(err, record.ended_at.has_value(), command.err, command.err_base64);
  command.out_bytes = out.end;
  command.err_bytes = err.end;
  command.truncated = out.from > 0 || err.from > 0 || (record.ended_at && !record.exit_code);
  return command;
}

RawReply exec(Call& call, const contract::Exec& request) {
  CO_ASSIGN(const LiveCommand live, co_await start_command(call, request));
  const contract::OutputQuery as_owner{.own = true};
  if (request.attach) co_return output_response(call, *live.process, as_owner);
  const Duration patience = request.wait ? forever : 0ms;
  CO_ASSIGN(auto record, co_await read_command(call, live.entry, live.process->id(), patience));
  // With none on record, the caller gets it as one that is attached does.
  if (request.wait && call.facilities.config.audit.max_output == 0)
    record.output = live.process->tails(nullptr);
  contract::Command command = request.wait ? with_output(record) : summary_of(record);
  command.notices = live.process->notices();
  co_return json_response(contract::encode(command));
}

Reply<contract::Commands> list_commands(Call& call, const contract::CommandQuery& query) {
  CO_ASSIGN(const auto sandbox, co_await call.sandbox());
  store::CommandFilter filter{.after = query.after, .limit = commands_per_page};
  if (!query.state.empty()) filter.running = query.state == "running";
  CO_ASSIGN(const auto records,
            co_await call.facilities.store.call(store::list_commands, sandbox.id, filter));
  contract::Commands listing;
  listing.processes.reserve(records.size());
  for (const store::CommandRecord& record : records)
    listing.processes.push_back(summary_of(record));
  co_return listing;
}

Reply<contract::Command> command_after(Call& call, Duration patience) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto record, co_await read_command(call, entry, process_in(call), patience));
  co_return with_output(record);
}

Reply<contract::Command> get_command(Call& call) {
  return command_after(call, 0ms);
}

Reply<contract::Command> wait_for_command(Call& call, const contract::CommandWait& request) {
  if (request.timeout_ms < 0 || request.timeout_ms > Duration(24h).count())
    co_return fail(Fault::Invalid, "a wait is from 0, for no limit, to a day");
  const Duration patience = request.timeout_ms == 0 ? forever : Duration(request.timeout_ms);
  co_return co_await command_after(call, patience);
}

RawReply output(Call& call, const contract::OutputQuery& request) {
  const std::int64_t id = process_in(call);
  const auto process = co_await find_process(call);
  // To join the main command is to join the jail.
  if (!process && id == contract::main_command) co_return process.error();
  if (request.own) CO_TRY(call.require("run", "owning a command"));
  if (process) co_return output_response(call, **process, request);
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto record, co_await read_command(call, entry, id, forever));
  CO_ASSIGN(auto frames, recorded_frames(record, request));
  co_return frames_response(call, std::move(frames), id, record.terminal);
}

Reply<contract::InputTaken> input(Call& call, const contract::InputQuery& request) {
  CO_ASSIGN(const LiveCommand command, co_await find_live_command(call, process_in(call)));
  CO_ASSIGN(std::string bytes, co_await http::read_whole(call.request.body.get(), mib));
  CO_ASSIGN(const std::uint64_t offset,
            co_await write_to_command(call, command, std::move(bytes), request.at));
  co_return contract::InputTaken{offset};
}

Reply<Nothing> close(Call& call, const contract::StreamChoice& request) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  const std::int64_t stream = request.stream;
  if (stream < 0 || stream > 2) co_return fail(Fault::Invalid, "the stream is 0, 1 or 2");
  process->close_stream(static_cast<size_t>(stream));
  co_return nothing;
}

Reply<Nothing> signal(Call& call, const contract::Signalling& request) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  const std::int64_t number = request.signal;
  if (number < 1 || number >= NSIG) co_return fail(Fault::Invalid, "that is not a signal's number");
  process->signal(static_cast<int>(number), request.group);
  co_return nothing;
}

Reply<Nothing> resize(Call& call, const contract::Window& request) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  process->resize(window_of(request));
  co_return nothing;
}

Reply<Nothing> detach(Call& call) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  process->detach();
  co_return nothing;
}

}  // namespace

Endpoints command_routes() {
  return {serve(routes::exec, exec),
          serve(routes::list_commands, list_commands),
          serve(routes::get_command, get_command),
          serve(routes::wait_for_command, wait_for_command),
          serve(routes::read_output, output),
          serve(routes::write_input, input),
          serve(routes::close_stream, close),
          serve(routes::send_signal, signal),
          serve(routes::resize_terminal, resize),
          serve(routes::detach, detach)};
}

}  // namespace paddock::api

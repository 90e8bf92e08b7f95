#include <csignal>

#include "api/endpoints.h"
#include "api/event_stream.h"
#include "base/process.h"
#include "operations/rotation.h"

namespace paddock::api {
namespace {

using ProcessPtr = std::shared_ptr<session::Process>;

jail::WindowSize window_of(const contract::Window& window) {
  const auto side = [](std::int64_t value, std::int64_t otherwise) {
    return static_cast<std::uint16_t>(value > 0 && value <= 0xFFFF ? value : otherwise);
  };
  return {side(window.rows, 24), side(window.columns, 80)};
}

RunRequest run_request_of(const Call& call, const contract::Exec& request) {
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

plan::Secrets secrets_of(const contract::Secrets& request) {
  plan::Secrets secrets;
  for (const auto& [name, value] : request.secrets) secrets[name] = Secret(value);
  return secrets;
}

Result<http::Response> output_response(const Call& call, session::Process& process,
                                       const contract::OutputQuery& query) {
  ASSIGN(auto frames, process.view(call.request.abandoned, query.own, {0, query.out, query.err}));
  http::Response response;
  if (wants_event_stream(call.request)) {
    response = event_stream_response(frames_as_events(std::move(frames)));
  } else {
    response.headers.add("Content-Type", http::frames_content_type);
    response.body = std::move(frames);
  }
  response.headers.add("Paddock-Process", std::to_string(process.id()));
  response.headers.add("Paddock-Terminal", process.has_terminal() ? "1" : "0");
  return response;
}

Result<http::Response> started_response(const Call& call, session::Process& process, bool attach) {
  if (attach) return output_response(call, process, {.own = true});
  return json_response(contract::encode(contract::Started{process.id(), process.notices()}));
}

// A client that names the id need not wait for the store with each key that it types. That also
// finds a sandbox which went with its jail, until its client has had its output.
Task<Result<supervisor::EntryPtr>> entry_with_processes(const Call& call) {
  const supervisor::EntryPtr known = call.lifecycle.registry.in_use(call.parameters[0]);
  if (known && known->record().owner == call.owner && call.may_touch(known->record().name))
    co_return known;
  co_return co_await call.entry();
}

Task<Result<ProcessPtr>> find_process(const Call& call) {
  const std::int64_t id = parse_number(call.parameters[1]).value_or(0);
  CO_ASSIGN(const auto entry, co_await entry_with_processes(call));
  // A server's input is the gate's alone.
  if (entry->session && entry->record().companion() == nullptr) {
    if (auto found = entry->session->commands().find(id)) co_return found;
  }
  co_return fail(Fault::NotFound, "that command of {} is not running", entry->record().name);
}

RawReply start(Call& call, const contract::Start& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  RunRequest run = run_request_of(call, request);
  run.setup = request.setup;
  run.publish = request.publish;
  run.git = request.git;
  // The command and the caller's variables choose which of the user's files the jail gets to see.
  if (!call.identity.has_scope("admin")) {
    std::erase_if(run.environment, [](const auto& variable) {
      return variable.first != "PATH" && !describes_terminal_or_locale(variable.first);
    });
    run.git.erase("hooks");
    run.git.erase("repository-hooks");
  }
  if (!call.facilities.config.is_service() &&
      (!request.command.empty() || request.environment.contains("PATH") ||
       !request.publish.empty() || request.setup)) {
    CO_TRY(call.require("admin", "a start with a command, a PATH, publish or setup"));
  }
  CO_ASSIGN(const auto process,
            co_await call.lifecycle.starter.start(entry, run, secrets_of(request)));
  co_return started_response(call, *process, request.attach);
}

Reply<contract::Preview> preview_jail(Call& call, const contract::Start& request) {
  if (call.facilities.config.is_service())
    co_return fail(Fault::Denied,
                   "a service's jail sees a copy of the project, and nothing else of yours");
  CO_ASSIGN(const auto entry, co_await call.entry());
  RunRequest run = run_request_of(call, request);
  run.git = request.git;
  run.preview = true;
  co_return co_await call.lifecycle.starter.preview(entry, run, secrets_of(request));
}

RawReply exec(Call& call, const contract::Exec& request) {
  CO_ASSIGN(const auto session, co_await call.awake());
  const RunRequest run = run_request_of(call, request);
  CO_ASSIGN(const auto process, co_await session->exec(run));
  co_return started_response(call, *process, request.attach);
}

Reply<Nothing> secrets(Call& call, const contract::Secrets& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(operations::resend_secrets(*entry, secrets_of(request)));
  co_return nothing;
}

Reply<contract::Notices> rotate(Call& call, const contract::Rotation& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());

  CO_ASSIGN(const Strings notices,
            co_await operations::rotate(call.lifecycle.registry, entry, request.credentials,
                                        secrets_of(request)));
  co_return contract::Notices{notices};
}

Reply<Nothing> revoke(Call& call, const contract::Revocation& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_TRY(co_await operations::revoke(entry, request.credentials));
  co_return nothing;
}

RawReply output(Call& call, const contract::OutputQuery& request) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  if (request.own) CO_TRY(call.require("run", "owning a command"));
  co_return output_response(call, *process, request);
}

Reply<contract::InputTaken> input(Call& call, const contract::InputQuery& request) {
  CO_ASSIGN(const auto process, co_await find_process(call));
  CO_ASSIGN(std::string bytes, co_await http::read_whole(call.request.body.get(), mib));

  CO_ASSIGN(const std::uint64_t offset,
            co_await process->write_input(std::move(bytes), request.at));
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

Endpoints process_routes() {
  return {serve(routes::start_sandbox, start),
          serve(routes::preview_jail, preview_jail),
          serve(routes::exec, exec),
          serve(routes::resend_secrets, secrets),
          serve(routes::rotate_credentials, rotate),
          serve(routes::revoke_credentials, revoke),
          serve(routes::read_output, output),
          serve(routes::write_input, input),
          serve(routes::close_stream, close),
          serve(routes::send_signal, signal),
          serve(routes::resize_terminal, resize),
          serve(routes::detach, detach)};
}

}  // namespace paddock::api

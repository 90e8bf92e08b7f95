#include "api/command_gate.h"
#include "api/commands.h"
#include "api/endpoints.h"
#include "base/process.h"
#include "operations/rotation.h"

namespace paddock::api {
namespace {

plan::Secrets secrets_of(const contract::Secrets& request) {
  plan::Secrets secrets;
  for (const auto& [name, value] : request.secrets) secrets[name] = Secret(value);
  return secrets;
}

Result<http::Response> started_response(const Call& call, session::Process& process, bool attach) {
  if (!attach)
    return json_response(contract::encode(contract::Started{process.id(), process.notices()}));
  return output_response(call, process, {.own = true});
}

// The command and the caller's variables choose which of the user's files the jail gets to see.
Status check_variables(const Call& call, const Sandbox& sandbox, const StringMap& environment) {
  for (const auto& [name, value] : environment) {
    if (name == "PATH" || describes_terminal_or_locale(name)) continue;
    const std::string shown = printable(shorten(name, 64));
    if (!sandbox.profile.personal.asks_for(name)) {
      return fail(Fault::Invalid,
                  "a start cannot set {}; give it in the profile's [env], or to an exec", shown);
    }
    TRY(call.require("admin", "a start that sets " + shown));
  }
  return done;
}

RawReply start(Call& call, const contract::Start& request) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  RunRequest run = run_request_of(call, request);
  run.setup = request.setup;
  run.publish = request.publish;
  run.git = request.git;
  run.folder_is_hint = request.folder.empty() || request.folder_is_hint;
  if (!run.folder_is_hint && request.command.empty())
    co_return fail(Fault::Invalid, "a start without a command takes no folder");
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(entry->record()));
  CO_TRY(check_variables(call, sandbox, request.environment));
  if (!call.identity.has_scope("admin")) {
    run.git.erase("hooks");
    run.git.erase("repository-hooks");
  }
  if (!call.facilities.config.is_service() &&
      (!request.command.empty() || request.environment.contains("PATH") ||
       !request.publish.empty() || request.setup)) {
    CO_TRY(call.require("admin", "a start with a command, a PATH, publish or setup"));
  }
  CO_TRY(co_await judge_start(call, entry, run, secrets_of(request)));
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

}  // namespace

Endpoints process_routes() {
  return {serve(routes::start_sandbox, start), serve(routes::preview_jail, preview_jail),
          serve(routes::resend_secrets, secrets), serve(routes::rotate_credentials, rotate),
          serve(routes::revoke_credentials, revoke)};
}

}  // namespace paddock::api

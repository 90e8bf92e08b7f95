#include <climits>

#include "api/command_gate.h"
#include "contract/events/code.h"
#include "e2b/code/kernel_call.h"

namespace paddock::e2b {
namespace {

constexpr size_t max_cell_bytes = mib;

struct Language {
  std::string_view name;
  std::string_view short_name;
  std::string_view program;
  std::string_view code_option;
};

constexpr std::array<Language, 3> languages{{{"python", "py", "python3", "-c"},
                                             {"javascript", "js", "node", "-e"},
                                             {"bash", "sh", "bash", "-c"}}};

struct CellBody {
  std::string code;
  std::string context_id;
  std::string language;
  StringMap env_vars;

  contract::Fields fields() {
    return {FIELD(code).required(), FIELD(context_id), FIELD(language), FIELD(env_vars)};
  }
};

struct ContextBody {
  std::string language;
  std::string cwd;

  contract::Fields fields() { return {FIELD(language), FIELD(cwd)}; }
};

Result<Language> language_called(std::string_view name) {
  if (name.empty()) return languages[0];
  const std::string wanted = lower(name);
  for (const Language& language : languages) {
    if (wanted == language.name || wanted == language.short_name) return language;
  }
  return unsupported(fmt::format("the language \"{}\"", shorten(name, 64)),
                     "cells are in python, javascript or bash");
}

// A context's id begins with its language, so the gate need not ask the jail what a cell is.
Result<Language> language_of_context(std::string_view id) {
  for (const Language& language : languages) {
    if (id.substr(0, id.find('-')) == language.name && id.size() <= 64 && is_word(id, "-"))
      return language;
  }
  return fail(Fault::NotFound, "there is no context {}", shorten(id, 64));
}

Status check_cell(const CellBody& cell) {
  if (!cell.context_id.empty() && !cell.language.empty())
    return fail(Fault::Invalid, R"("context_id" does not go with "language")");
  if (cell.code.find('\0') != std::string::npos) return fail(Fault::Invalid, "the code has a NUL");
  size_t size = cell.code.size();
  for (const auto& [name, value] : cell.env_vars) {
    if (name.empty() || !is_word(name, "_") || parse_number(name.substr(0, 1)) ||
        value.find('\0') != std::string::npos) {
      return fail(Fault::Invalid, "\"{}\" is not a variable's name, or its value has a NUL",
                  shorten(name, 64));
    }
    size += name.size() + value.size();
  }
  if (size <= max_cell_bytes) return done;
  return fail(Fault::TooLarge, "a cell has at most {} with its variables; write data to a file",
              format_size(max_cell_bytes));
}

// Takes `command` through the gate, as what the request amounts to. Returns the jail.
Reply<std::shared_ptr<session::Session>> admit_as(const Call& call, const RunRequest& command) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto session, co_await call.awake());
  const jail::Command visible{.arguments = command.arguments, .environment = command.variables};
  CO_TRY(plan::check_no_secret(*session->vault(), visible));
  CO_TRY(co_await api::judge_command(call, entry, command));
  if (session->ending().cancelled()) co_return gone("the sandbox has stopped");
  co_return session;
}

RawReply execute_cell(Call& call) {
  CO_ASSIGN(const auto cell, co_await read_body<CellBody>(call));
  CO_TRY(check_cell(cell));
  const bool is_default = cell.context_id.empty();
  CO_ASSIGN(const Language language,
            is_default ? language_called(cell.language) : language_of_context(cell.context_id));
  const RunRequest command{
      .arguments = {std::string(language.program), std::string(language.code_option), cell.code},
      .variables = cell.env_vars};
  CO_ASSIGN(const auto session, co_await admit_as(call, command));

  const KernelRequest request{.action = "run",
                              .context = is_default ? std::string(language.name) : cell.context_id,
                              .code = cell.code,
                              .env = cell.env_vars};
  const Strings shown = session::command_for_event({cell.code}, session->secrets().get());
  const events::Entry event =
      events::code_run({.context = request.context, .code = shown.front(), .by = call.actor});
  store::Timeline timeline(call.facilities.store, session->sandbox().id);
  CO_TRY(co_await timeline.record(event));

  http::Response response;
  response.headers.add("Content-Type", "application/x-ndjson");
  CO_ASSIGN(response.body, co_await KernelCall::start(call, session, request));
  co_return response;
}

// Each of these runs the jail's python3, which a token may have written, so they pass the gate too.
RawReply manage_contexts(Call& call, KernelRequest request) {
  RunRequest command{.arguments = {"contexts", request.action}, .cwd = request.cwd};
  const std::string subject = request.context + request.language;
  if (!subject.empty()) command.arguments.push_back(subject);
  CO_ASSIGN(const auto session, co_await admit_as(call, command));
  CO_ASSIGN(const auto answer, co_await KernelCall::start(call, session, request));
  CO_TRY(co_await http::read_whole(answer.get(), kib));  // lets the program end by itself
  co_return api::json_response(answer->reply());
}

RawReply create_context(Call& call) {
  CO_ASSIGN(const auto wanted, co_await read_body<ContextBody>(call));
  CO_ASSIGN(const Language language, language_called(wanted.language));
  if (wanted.cwd.size() >= PATH_MAX) co_return fail(Fault::Invalid, "that path is too long");
  const KernelRequest request{
      .action = "create", .language = std::string(language.name), .cwd = wanted.cwd};
  co_return co_await manage_contexts(call, request);
}

RawReply list_contexts(Call& call) {
  return manage_contexts(call, {.action = "list"});
}

RawReply change_context(const char* action, Call& call) {
  const KernelRequest request{.action = action, .context = call.parameters[1]};
  CO_TRY(language_of_context(request.context));
  co_return co_await manage_contexts(call, request);
}

}  // namespace

Routes code_routes() {
  // For contexts, the SDKs send no other token than that for ports.
  const auto context_route = [](std::string_view method, std::string_view path,
                                std::function<RawReply(Call&)> answer) {
    return Route{interpreter_port,  method, path, routes::exec, std::move(answer),
                 TokenKind::Traffic};
  };
  return {
      {interpreter_port, "POST", "/execute", routes::exec, execute_cell},
      context_route("POST", "/contexts", create_context),
      context_route("GET", "/contexts", list_contexts),
      context_route("POST", "/contexts/{id}/restart", std::bind_front(change_context, "restart")),
      context_route("DELETE", "/contexts/{id}", std::bind_front(change_context, "remove"))};
}

}  // namespace paddock::e2b

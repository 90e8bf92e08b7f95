#include "api/command_gate.h"

#include "policy/command_line.h"

namespace paddock::api {
namespace {

constexpr size_t max_shell_line = 64 * kib;

bool has_rules_for(const Call& call, const supervisor::Entry& entry) {
  if (!is_gated(call)) return false;
  // Without a jail it is a start, and judge_start() has looked.
  return !entry.has_jail() || !entry.session->sandbox().profile.tools.empty();
}

// Variables go by name alone, since a value may be a secret.
JsonObject exec_arguments(const RunRequest& request, std::string command) {
  JsonObject arguments{{"command", std::move(command)}};
  const std::string& folder = request.cwd.empty() ? request.folder : request.cwd;
  if (!folder.empty()) arguments["cwd"] = folder;
  JsonArray names;
  for (const auto& [name, value] : request.variables) names.emplace_back(name);
  if (!names.empty()) arguments["env"] = std::move(names);
  return arguments;
}

// With these a shell on a terminal may run a line that is not finished: Ctrl-D and bash's Ctrl-O.
constexpr std::string_view keys_that_submit = "\x04\x0f";

// A terminal's keys for erasing a character and for dropping the line are followed. Other editing
// is not.
void type_into(std::string& line, std::string_view keys) {
  for (const char key : keys) {
    if (keys_that_submit.find(key) != std::string_view::npos) continue;
    if (key == '\x03' || key == '\x15') {
      line.erase(line.rfind('\n') + 1);
    } else if (key != '\x7f' && key != '\b') {
      line += key == '\r' ? '\n' : key;
    } else if (!line.empty() && !line.ends_with('\n')) {
      line.pop_back();
    }
  }
}

}  // namespace

Task<Status> judge_command(const Call& call, supervisor::EntryPtr entry,
                           const RunRequest& request) {
  if (!has_rules_for(call, *entry)) co_return done;
  std::string command = policy::command_line(request.arguments);
  if (request.input && policy::reads_commands(request.arguments)) command = trim(*request.input);
  JsonObject arguments = exec_arguments(request, std::move(command));
  co_return co_await pass_gate(call, std::move(entry), "exec", std::move(arguments));
}

Task<Status> judge_start(const Call& call, supervisor::EntryPtr entry, RunRequest request,
                         plan::Secrets secrets) {
  const bool is_repeated = request.arguments.empty();
  if (is_repeated) request.arguments = entry->record().jail.arguments;
  if (request.arguments.empty() || !is_gated(call)) co_return done;
  CO_ASSIGN(const Sandbox sandbox, as_it_would_start(call, *entry));
  if (sandbox.profile.tools.empty()) co_return done;
  // With no jail, nothing would keep a secret in the command off the timeline. A plan refuses it,
  // and has passed the last command already.
  if (!entry->has_jail() && !is_repeated) {
    request.preview = true;
    CO_TRY(co_await call.lifecycle.starter.preview(entry, request, std::move(secrets)));
  }
  co_return co_await judge_command(call, entry, request);
}

Task<Result<std::string>> judge_input(const Call& call, supervisor::EntryPtr entry,
                                      const session::Process& process, std::string_view bytes) {
  std::string text = process.unfinished_line;
  if (!entry->has_jail() || !has_rules_for(call, *entry)) co_return text;
  const std::shared_ptr<session::Session> session = entry->session;
  co_await session->journal().until_open();
  const session::Journal::Open* command = session->journal().find(process.id());
  if (command == nullptr || !policy::reads_commands(command->record.arguments)) co_return text;
  if (process.has_terminal()) {
    type_into(text, bytes);
  } else {
    text += bytes;
  }
  std::string rest = text.substr(text.rfind('\n') + 1);
  if (rest.size() > max_shell_line) {
    co_return fail(Fault::TooLarge, "under tool rules, a line for a shell has at most {}",
                   format_size(max_shell_line));
  }
  // At the end of a pipe a shell runs even a line that is not finished.
  if (process.has_terminal() && bytes.find_first_of(keys_that_submit) == std::string_view::npos)
    text.resize(text.size() - rest.size());
  if (!trim(text).empty()) {
    JsonObject arguments{{"command", trim(text)}, {"typed", true}};
    CO_TRY(co_await pass_gate(call, std::move(entry), "exec", std::move(arguments)));
  }
  co_return rest;
}

}  // namespace paddock::api

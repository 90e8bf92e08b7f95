#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "cli/attachment.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/profiles.h"
#include "cli/summary.h"

namespace paddock::cli {
namespace {

// A sandbox as the commands here need it.
struct Subject {
  std::string id;
  std::string name;
  StringMap secrets;
  bool running = false;
  bool kept = true;
};

bool is_same_file(int a, int b) {
  struct stat first{};
  struct stat second{};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

JsonObject run_body(const Options& options) {
  StringMap environment = whole_environment();
  std::erase_if(environment, [](const auto& variable) {
    return variable.first != "PATH" && !describes_terminal_or_locale(variable.first);
  });
  const mode_t mask = umask(0);
  umask(mask);
  const auto folder = real_path(".");
  JsonObject body{{"command", to_json(options.command)},
                  {"folder", folder ? *folder : ""},
                  {"environment", to_json(environment)},
                  {"umask", mask},
                  {"merge_stderr", is_same_file(STDOUT_FILENO, STDERR_FILENO)},
                  {"attach", !options.detach}};
  if (Terminal::is_available()) body["terminal"] = Terminal::size();
  return body;
}

Task<Result<Subject>> look_up(Client& client, std::string name) {
  CO_ASSIGN(const Json found, co_await client.get(sandbox_path(name)));
  CO_ASSIGN(const auto layers, policy::layers_from_json(array_of(found, "profile")));
  CO_ASSIGN(StringMap secrets, gather_secrets(layers));
  co_return Subject{text_of(found, "id"), text_of(found, "name"), std::move(secrets),
                    text_of(found, "state") == "running"};
}

Task<Result<std::string>> latest_here(Client& client) {
  CO_ASSIGN(const std::string here, real_path("."));
  CO_ASSIGN(const Json listing, co_await client.get("/v1/sandboxes"));
  // The innermost project around this folder, and of its sandboxes the last one used.
  std::string name;
  size_t depth = 0;
  for (const Json& sandbox : array_of(listing, "sandboxes")) {
    const std::string project = text_of(sandbox, "project");
    if (!is_within(here, project) || project.size() < depth) continue;
    name = text_of(sandbox, "name");
    depth = project.size();
  }
  if (name.empty())
    co_return fail("no sandbox has run in this folder; `paddock ls` lists them all");
  co_return name;
}

Outcome follow(Attachment& attachment, http::Response output, const Subject& subject,
               const Options& options) {
  CO_ASSIGN(const Json exit, co_await attachment.run(std::move(output)));
  if (exit.is_null()) {
    say(fmt::format("detached; go back with `paddock attach {}`", subject.name));
    co_return 0;
  }
  if (!options.quiet) {
    for (const std::string& line : summarize(exit, subject.name, subject.kept)) say(line);
  }
  co_return static_cast<int>(number_of(exit, "exit_code", exit_own_failure));
}

// `action` is "/start" or "/exec". `started` is set once the command runs.
Outcome launch(Client& client, const Subject& subject, const Options& options,
               std::string_view action, bool& started) {
  JsonObject body = run_body(options);
  if (action == "/start") body["secrets"] = to_json(subject.secrets);
  const std::string target = sandbox_path(subject.id, action);
  if (options.detach) {
    CO_ASSIGN(const Json reply, co_await client.post(target, body));
    started = true;
    for (const std::string& notice : strings_of(reply, "notices")) say(notice);
    print(subject.name + "\n");
    co_return 0;
  }
  CO_ASSIGN(Attachment * attachment,
            Attachment::create(client, {subject.id, subject.secrets, true}));
  CO_ASSIGN(http::Response output, co_await client.send("POST", target, to_text(body)));
  started = true;
  co_return co_await follow(*attachment, std::move(output), subject, options);
}

Outcome join(Client& client, const Subject& subject, const Options& options) {
  const std::string secrets = to_text(JsonObject{{"secrets", to_json(subject.secrets)}});
  CO_TRY(co_await client.call("PUT", sandbox_path(subject.id, "/secrets"), secrets));
  if (options.detach) {
    print(subject.name + "\n");
    co_return 0;
  }
  CO_ASSIGN(Attachment * attachment,
            Attachment::create(client, {subject.id, subject.secrets, false}));
  CO_ASSIGN(http::Response output,
            co_await client.send("GET", sandbox_path(subject.id, "/processes/1/output"), ""));
  co_return co_await follow(*attachment, std::move(output), subject, options);
}

}  // namespace

Outcome run_command(Client& client, const Options& options) {
  if (options.command.empty()) co_return fail("name a command, as in `paddock run -- claude`");
  CO_ASSIGN(const std::string project, find_project(options.project));
  CO_ASSIGN(const Assembled profile, assemble_profile(options, project, client.state()));
  CO_ASSIGN(StringMap secrets, gather_secrets(profile.layers));
  const Json request = JsonObject{{"name", options.name},
                                  {"project", project},
                                  {"home", home_folder()},
                                  {"profile", policy::layers_to_json(profile.layers)},
                                  {"profile_files", to_json(profile.files)},
                                  {"remove_on_exit", options.remove_on_exit}};
  CO_ASSIGN(const Json created, co_await client.post("/v1/sandboxes", request));
  const Subject subject{text_of(created, "id"), text_of(created, "name"), std::move(secrets), false,
                        !options.remove_on_exit};
  bool started = false;
  auto outcome = co_await launch(client, subject, options, "/start", started);
  // A sandbox that never ran holds nothing, and would only block its name.
  if (!started) ignore(co_await client.call("DELETE", sandbox_path(subject.id), ""));
  co_return outcome;
}

Outcome resume_command(Client& client, const Options& options) {
  std::string name = options.name;
  if (name.empty()) {
    CO_ASSIGN(name, co_await latest_here(client));
  }
  CO_ASSIGN(const Subject subject, co_await look_up(client, name));
  if (subject.running && !options.command.empty()) {
    co_return fail("{0} is running; add a command with `paddock exec {0} -- ...`, or stop it first",
                   subject.name);
  }
  if (!options.rules.empty()) {
    const Json rules = JsonObject{{"rules", to_json(options.rules)}};
    CO_TRY(co_await client.post(sandbox_path(subject.id, "/allow"), rules));
  }
  if (subject.running) co_return co_await join(client, subject, options);
  bool started = false;
  co_return co_await launch(client, subject, options, "/start", started);
}

Outcome exec_command(Client& client, const Options& options) {
  CO_ASSIGN(const Subject subject, co_await look_up(client, options.name));
  bool started = false;
  co_return co_await launch(client, subject, options, "/exec", started);
}

Outcome attach_command(Client& client, const Options& options) {
  CO_ASSIGN(const Subject subject, co_await look_up(client, options.name));
  co_return co_await join(client, subject, options);
}

}  // namespace paddock::cli

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"
#include "cli/run.h"

namespace paddock::cli {
namespace {

struct SeesOptions {
  SandboxOptions sandbox;
  Strings command;
  bool json = false;
};

std::string section(std::string_view title, const std::vector<Strings>& rows) {
  if (rows.empty()) return fmt::format("{}\n  none\n\n", title);
  std::vector<Strings> shown;
  for (const Strings& row : rows) {
    Strings& cells = shown.emplace_back(Strings{""});
    for (const std::string& cell : row) cells.push_back(printable(cell));
  }
  return fmt::format("{}\n{}\n", title, table(shown));
}

std::string preview_as_text(const contract::Preview& preview) {
  std::vector<Strings> files;
  Strings system;
  for (const contract::SeenPath& seen : preview.files) {
    if (seen.why.empty()) {
      system.push_back(seen.path);
    } else {
      files.push_back({seen.access, seen.path, seen.why});
    }
  }
  const auto rows = [](const std::vector<contract::Grant>& grants) {
    std::vector<Strings> listed;
    listed.reserve(grants.size());
    for (const contract::Grant& grant : grants) listed.push_back({grant.what, grant.why});
    return listed;
  };
  std::vector<Strings> variables;
  variables.reserve(preview.environment.size());
  for (const auto& [name, value] : preview.environment)
    variables.push_back({fmt::format("{}={}", name, value)});
  return section("Files", files) +
         section("The system's files, and the jail's own", {{join(system, " ")}}) +
         section("Network", rows(preview.network)) +
         section("Keys, which stay outside", rows(preview.credentials)) +
         section("Variables", variables);
}

Task<Result<contract::Preview>> preview_of(Client& client,
                                           const contract::SandboxWithProfile& sandbox,
                                           Strings command) {
  CO_ASSIGN(const contract::Start start, start_request_for(sandbox, std::move(command)));
  co_return co_await client.call(routes::preview_jail(sandbox.id, start));
}

Outcome show_preview(Client& client, const SeesOptions& options) {
  Strings command = options.command;
  if (command.empty()) command.emplace_back("sh");
  CO_ASSIGN(const auto sandbox, co_await create_sandbox(client, options.sandbox, command.front()));
  const auto preview = co_await preview_of(client, sandbox, command);
  CO_TRY(co_await client.call(routes::remove_sandbox(sandbox.id)));
  if (!preview) co_return preview.error();
  print(options.json ? render_json(*preview) : preview_as_text(*preview));
  for (const std::string& notice : preview->notices) {
    if (!options.json) say(notice);
  }
  co_return 0;
}

}  // namespace

Command sees_command() {
  const auto options = std::make_shared<SeesOptions>();
  std::vector<Parameter> parameters = sandbox_flags(options->sandbox);
  parameters.push_back(json_flag(&options->json, "Print one JSON object"));
  return {.name = "sees",
          .summary = "Show all that a jail here would see, and why",
          .usage = "sees [OPTIONS] [-- COMMAND...]",
          .detail = "The command is not run. It picks the preset, as it does for run.",
          .parameters = std::move(parameters),
          .after_dashes = &options->command,
          .action = with_daemon(show_preview, options)};
}

}  // namespace paddock::cli

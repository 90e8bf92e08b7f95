#include "cli/cli.h"

#include <CLI/CLI.hpp>

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "generated/version.h"
#include "policy/presets.h"

namespace paddock::cli {
namespace {

// Has CLI11 store a parameter's value in its target.
struct Binding {
  CLI::App& app;
  const Parameter& parameter;
  const std::string names{parameter.names};
  const std::string help{parameter.help};

  CLI::Option* operator()(bool* given) const { return app.add_flag(names, *given, help); }

  CLI::Option* operator()(std::optional<std::string>* value) const {
    return app.add_option(names, help)->each([value](const std::string& text) { *value = text; });
  }

  CLI::Option* operator()(Strings* values) const {
    if (!parameter.is_flag()) return app.add_option(names, *values, help);
    // CLI11's own lists would split "[::1]" and "a,b".
    return app.add_option(names, help)->take_all()->each([values](const std::string& text) {
      values->push_back(text);
    });
  }

  template <class T>
  CLI::Option* operator()(T* value) const {
    return app.add_option(names, *value, help);
  }
};

void add_parameter(CLI::App& app, const Parameter& parameter) {
  CLI::Option& option = *std::visit(Binding{app, parameter}, parameter.target);
  if (!parameter.value_name.empty()) option.type_name(std::string(parameter.value_name));
  if (parameter.is_required) option.required();
  if (parameter.refuses_empty) {
    option.check(
        [](const std::string& text) -> std::string { return text.empty() ? "it is empty" : ""; });
  }
  if (parameter.is_hidden) option.group("");
  if (parameter.is_counted_from_one)
    option.check(CLI::Range(std::int64_t{1}, std::int64_t{1000000000}).description(""));
  for (const std::string& flag : split(parameter.excluded, " "))
    option.excludes(app.get_option(flag));
}

// If the line names this command or one beneath it, parsing sets `chosen`.
void add_command(CLI::App& parent, const Command& command, Action& chosen) {
  const std::string help =
      fmt::format("{}{}{}", command.summary, command.usage.empty() ? "" : ": ", command.usage);
  CLI::App& app = *parent.add_subcommand(std::string(command.name), help);
  if (!command.group.empty()) app.group(std::string(command.group));
  for (const Parameter& parameter : command.parameters) add_parameter(app, parameter);
  for (const Command& subcommand : command.subcommands) add_command(app, subcommand, chosen);
  if (command.action) {
    app.callback([&] { chosen = command.action; });
  } else {
    app.require_subcommand(1);
  }
}

// Only the one that is named, if any is: telling CLI11 of them all takes a millisecond.
std::vector<Command> commands_for(const std::string& first, RunDaemon run_daemon) {
  std::vector<Command> commands;
  for (const CommandGroup& group : command_groups(run_daemon)) {
    for (const auto& define : group.commands) {
      commands.push_back(define());
      if (commands.back().name == first) return {commands.back()};
      commands.back().group = group.title;
    }
  }
  return commands;
}

std::string help_footer() {
  Strings names;
  for (const auto& [name, text] : policy::presets()) names.push_back(name);
  return fmt::format(R"(Examples:
  paddock run -- {0:20} Run that agent in this project
  paddock run -p npm -- {0:13} The same, and it may reach npm
  paddock sees -- {0:19} What its jail would see
  paddock allow pypi.org              Let this folder's latest sandbox reach a host
  paddock diff; paddock undo          See what it changed, and take that back

Presets, for -p:
  {1}

`paddock COMMAND --help` has a command's flags.)",
                     policy::preset_agents().begin()->first, join(names, " "));
}

std::string hint_after(const std::string& first, const std::vector<Command>& commands) {
  if (contains(Strings{"run", "resume", "exec", "sees"}, first))
    return fmt::format("the command goes after --, see `paddock {} --help`", first);
  Strings names;
  for (const Command& command : commands) names.emplace_back(command.name);
  if (contains(names, first)) return fmt::format("see `paddock {} --help`", first);
  const auto guess = nearest(first, names);
  return guess ? fmt::format("did you mean `paddock {}`?", *guess) : "see `paddock --help`";
}

}  // namespace

int run(int argc, char** argv, RunDaemon run_daemon) {
  Strings arguments(argv + std::min(argc, 1), argv + argc);
  const std::string first = arguments.empty() ? "" : arguments[0];
  const std::vector<Command> commands = commands_for(first, run_daemon);

  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (const Command& named = commands.front();
      named.name == first && named.after_dashes != nullptr && dashes != arguments.end()) {
    named.after_dashes->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }

  CLI::App app("Paddock runs an AI agent in a jail, with placeholder keys and an allowlist.",
               "paddock");
  app.set_version_flag("--version", fmt::format("paddock {}", version));
  app.require_subcommand(0, 1);
  Action chosen;
  for (const Command& command : commands) add_command(app, command, chosen);
  // Set last, since a command would inherit it.
  app.footer(help_footer);
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    say(fmt::format("{}; {}", error.what(), hint_after(first, commands)));
    return exit_own_failure;
  }
  if (chosen) return exit_code_for(chosen());
  print(app.help());
  return exit_own_failure;
}

}  // namespace paddock::cli

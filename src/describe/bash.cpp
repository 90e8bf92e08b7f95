#include "describe/formats.h"

namespace paddock::describe {
namespace {

std::string bash_case(const Entry& entry) {
  Strings flags;
  Strings values;
  for (const cli::Parameter& flag : entry.flags) {
    const Strings spellings = spellings_of(flag);
    flags.push_back(spellings.back());
    if (!flag.has_value()) continue;
    for (const std::string& spelling : spellings)
      values.push_back(fmt::format("[{}]='{}'", spelling, offer_of(flag)));
  }
  Strings subcommands;
  for (const cli::Command& beneath : entry.command->subcommands)
    subcommands.emplace_back(beneath.name);
  Strings arguments;
  std::string rest = "nothing";
  for (const cli::Parameter& argument : entry.arguments) {
    arguments.push_back(fmt::format("'{}'", offer_of(argument)));
    if (argument.is_list()) rest = offer_of(argument);
  }
  return fmt::format(
      "    '{}')\n"
      "      subcommands=({}) flags=({})\n"
      "      values=({})\n"
      "      arguments=({}) rest='{}' takes_command={}\n"
      "      ;;\n",
      entry.path, join(subcommands, " "), join(flags, " "), join(values, " "), join(arguments, " "),
      rest, entry.command->after_dashes != nullptr);
}

}  // namespace

std::string for_bash(const Outline& outline) {
  std::string text;
  for (const Entry& entry : outline) text += bash_case(entry);
  return text;
}

}  // namespace paddock::describe

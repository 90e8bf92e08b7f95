#include "describe/formats.h"

namespace paddock::describe {
namespace {

std::string roff(std::string_view text) {
  return replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
}

std::string italic(std::string_view text) {
  return fmt::format("\\fI{}\\fR", roff(text));
}

// "\&" keeps a line that starts with a dot or an apostrophe from being a request.
std::string prose(std::string_view sentence, std::string_view detail) {
  const std::string first = fmt::format("\\&{}.\n", roff(sentence));
  return detail.empty() ? first : fmt::format("{}\\&{}\n", first, roff(detail));
}

std::string flag_with_value(const cli::Parameter& flag) {
  Strings spellings = spellings_of(flag);
  for (std::string& spelling : spellings) spelling = fmt::format("\\fB{}\\fR", roff(spelling));
  return join(spellings, ", ") + (flag.has_value() ? " " + italic(placeholder_of(flag)) : "");
}

std::string synopsis_of(const Entry& entry) {
  const cli::Command& command = *entry.command;
  std::string text = roff(entry.path) + "\\fR";
  if (!command.subcommands.empty()) return text;
  // A usage of the command's own starts with its name.
  if (!command.usage.empty()) return text + roff(command.usage.substr(command.name.size()));
  bool has_options = false;
  for (const cli::Parameter& flag : entry.flags) {
    if (flag.is_required) text += " " + flag_with_value(flag);
    has_options = has_options || !flag.is_required;
  }
  if (has_options) text += fmt::format(" [{}]", italic("OPTIONS"));
  for (const cli::Parameter& argument : entry.arguments) {
    const std::string word = italic(placeholder_of(argument)) + (argument.is_list() ? "..." : "");
    text += argument.is_required ? " " + word : fmt::format(" [{}]", word);
  }
  if (command.after_dashes != nullptr) text += fmt::format(" [\\-\\- {}...]", italic("COMMAND"));
  return text;
}

std::string man_section(const Entry& entry) {
  const cli::Command& command = *entry.command;
  std::string text =
      fmt::format(".SS {}\n{}", synopsis_of(entry), prose(command.summary, command.detail));
  for (const cli::Parameter& argument : entry.arguments) {
    text += fmt::format(".TP\n{}\n{}", italic(placeholder_of(argument)),
                        prose(argument.help, argument.detail));
  }
  for (const cli::Parameter& flag : entry.flags) {
    text += fmt::format(".TP\n{}\n{}", flag_with_value(flag), prose(flag.help, flag.detail));
    if (flag.is_list()) text += "May be repeated.\n";
    if (const Strings excluded = excluded_by(flag, entry); !excluded.empty())
      text += fmt::format("Not with {}.\n", roff(join(excluded, ", ")));
  }
  return text;
}

}  // namespace

std::string for_man(const Outline& outline) {
  std::string text;
  for (const Entry& entry : outline) {
    if (!entry.path.empty()) text += man_section(entry);
  }
  return text;
}

}  // namespace paddock::describe

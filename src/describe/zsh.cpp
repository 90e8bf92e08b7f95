#include "describe/formats.h"

namespace paddock::describe {
namespace {

// Text that stays text within a spec of _arguments.
std::string within_spec(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("\\[]:").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

// The space has zsh call the function as it is written, without options for compadd.
std::string value_spec(const cli::Parameter& parameter) {
  return fmt::format(":{}: _paddock_{}", replace_all(placeholder_of(parameter), ":", "\\:"),
                     offer_of(parameter));
}

Strings specs_of(const Entry& entry) {
  Strings specs;
  for (const cli::Parameter& flag : entry.flags) {
    const Strings spellings = spellings_of(flag);
    Strings afterwards_not = excluded_by(flag, entry);
    if (!flag.is_list())
      afterwards_not.insert(afterwards_not.end(), spellings.begin(), spellings.end());
    const std::string exclusion =
        afterwards_not.empty() ? "" : fmt::format("({})", join(afterwards_not, " "));
    for (const std::string& spelling : spellings) {
      specs.push_back(fmt::format("{}{}{}[{}]{}", exclusion, flag.is_list() ? "*" : "", spelling,
                                  within_spec(flag.help),
                                  flag.has_value() ? value_spec(flag) : ""));
    }
  }
  for (const cli::Parameter& argument : entry.arguments)
    specs.push_back((argument.is_list() ? "*" : "") + value_spec(argument));
  return specs;
}

std::string zsh_array(std::string_view name, const Strings& items) {
  if (items.empty()) return "";
  std::string text = fmt::format("      {}=(\n", name);
  for (const std::string& item : items) text += fmt::format("        {}\n", shell_quote(item));
  return text + "      )\n";
}

}  // namespace

std::string for_zsh(const Outline& outline) {
  std::string text;
  for (const Entry& entry : outline) {
    Strings subcommands;
    for (const cli::Command& beneath : entry.command->subcommands) {
      subcommands.push_back(
          fmt::format("{}:{}", beneath.name, replace_all(beneath.summary, "\\", "\\\\")));
    }
    text += fmt::format("    '{}')\n{}{}{}      ;;\n", entry.path,
                        zsh_array("subcommands", subcommands), zsh_array("specs", specs_of(entry)),
                        entry.command->after_dashes != nullptr ? "      takes_command=1\n" : "");
  }
  return text;
}

}  // namespace paddock::describe

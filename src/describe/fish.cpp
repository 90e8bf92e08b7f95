#include "describe/formats.h"

namespace paddock::describe {
namespace {

std::string fish_quote(std::string_view text) {
  return fmt::format("'{}'", replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'"));
}

std::string fish_values(const cli::Parameter& parameter) {
  if (parameter.offer == cli::Offer::Nothing) return "-f";
  // Only fish's own completion of files knows of "~" and of escapes.
  if (parameter.offer == cli::Offer::Files || parameter.offer == cli::Offer::TomlFiles) return "-F";
  return fmt::format("{} -a '(__paddock_{})'",
                     parameter.offer == cli::Offer::Profiles ? "-F" : "-f", offer_of(parameter));
}

std::string fish_lines(const Entry& entry) {
  std::string text;
  const auto add = [&](const std::string& condition, const std::string& what) {
    text += fmt::format("complete -c paddock -n {} {}\n", fish_quote(condition), what);
  };
  const std::string within = "__paddock_in " + entry.path;
  const std::string right_after = "__paddock_after " + entry.path;
  for (const cli::Command& beneath : entry.command->subcommands)
    add(right_after, fmt::format("-a {} -d {}", beneath.name, fish_quote(beneath.summary)));

  std::string with_values;
  for (const cli::Parameter& flag : entry.flags) {
    std::string what;
    for (const std::string& spelling : spellings_of(flag)) {
      const bool is_long = spelling.starts_with("--");
      what += is_long ? "-l " + spelling.substr(2) : "-s " + spelling.substr(1) + " ";
      if (flag.has_value()) with_values += " " + spelling;
    }
    if (flag.has_value()) what += " -r " + fish_values(flag);
    add(entry.path.empty() ? right_after : within, what + " -d " + fish_quote(flag.help));
  }

  size_t position = split(entry.path, " ").size();
  for (const cli::Parameter& argument : entry.arguments) {
    ++position;
    if (argument.offer == cli::Offer::Nothing) continue;
    add(fmt::format("{}; and test (__paddock_position{}) {} {}", within, with_values,
                    argument.is_list() ? "-ge" : "-eq", position),
        fish_values(argument));
  }
  if (entry.command->after_dashes != nullptr)
    add("__paddock_past_dashes " + entry.path, "-a '(__paddock_agent)'");
  return text;
}

}  // namespace

std::string for_fish(const Outline& outline) {
  std::string text;
  for (const Entry& entry : outline) text += fish_lines(entry);
  return text;
}

}  // namespace paddock::describe

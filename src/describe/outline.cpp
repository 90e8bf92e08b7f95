#include "describe/outline.h"

namespace paddock::describe {
namespace {

void add_entries(Outline& outline, const std::string& path, const cli::Command& command) {
  Entry entry{path, &command};
  for (const cli::Parameter& parameter : command.parameters) {
    if (parameter.is_hidden) continue;
    (parameter.is_flag() ? entry.flags : entry.arguments).push_back(parameter);
  }
  outline.push_back(std::move(entry));
  for (const cli::Command& beneath : command.subcommands)
    add_entries(outline, std::string(trim(fmt::format("{} {}", path, beneath.name))), beneath);
}

bool names_as_excluded(const cli::Parameter& flag, const cli::Parameter& other) {
  return contains(split(flag.excluded, " "), spellings_of(other).back());
}

}  // namespace

Outline outline_of(const cli::Command& root) {
  Outline outline;
  add_entries(outline, "", root);
  return outline;
}

Strings spellings_of(const cli::Parameter& flag) {
  return split(flag.names, ",");
}

Strings excluded_by(const cli::Parameter& flag, const Entry& entry) {
  Strings excluded;
  for (const cli::Parameter& other : entry.flags) {
    if (!names_as_excluded(flag, other) && !names_as_excluded(other, flag)) continue;
    for (const std::string& spelling : spellings_of(other)) excluded.push_back(spelling);
  }
  return excluded;
}

std::string placeholder_of(const cli::Parameter& parameter) {
  if (!parameter.value_name.empty()) return std::string(parameter.value_name);
  if (!parameter.is_flag()) return upper(parameter.names);
  if (parameter.offer == cli::Offer::Folders) return "FOLDER";
  if (parameter.offer == cli::Offer::TomlFiles) return "FILE";
  return upper(spellings_of(parameter).back().substr(2));
}

std::string offer_of(const cli::Parameter& parameter) {
  switch (parameter.offer) {
    case cli::Offer::Sandboxes:
      return "sandboxes";
    case cli::Offer::Profiles:
      return "profiles";
    case cli::Offer::Files:
      return "files";
    case cli::Offer::TomlFiles:
      return "toml_files";
    case cli::Offer::Folders:
      return "folders";
    case cli::Offer::Users:
      return "users";
    case cli::Offer::Choices:
      return "words " + replace_all(parameter.value_name, "|", " ");
    case cli::Offer::Nothing:
      break;
  }
  return "nothing";
}

}  // namespace paddock::describe

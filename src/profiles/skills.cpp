#include "profiles/skills.h"

#include <map>

#include "base/encoding.h"
#include "base/files.h"
#include "base/units.h"
#include "profiles/yaml.h"

namespace paddock::profiles {
namespace {

// A colon in a description makes it bad YAML, which agents read all the same.
Json read_head(const std::string& text) {
  if (auto head = parse_yaml(text)) return std::move(*head);
  JsonObject lines;
  for (const std::string& line : split(text, "\n")) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos)
      lines.emplace(line.substr(0, colon), trim(line.substr(colon + 1)));
  }
  return lines;
}

Result<Skill> read_skill(const std::string& folder) {
  ASSIGN(const std::string bytes, read_file(folder + "/SKILL.md", mib));
  ASSIGN(const std::string text, as_plain_text(bytes));
  const size_t end = text.find("\n---");
  if (!text.starts_with("---") || end == std::string::npos)
    return fail("it must begin with a name and a description between two lines of ---");
  const Json head = read_head(text.substr(3, end - 3));
  Skill skill{text_of(head, "name"), join(split(text_of(head, "description"), " \t\n"), " ")};
  if (skill.name.empty()) skill.name = name_of(folder);
  if (!is_word(skill.name, "-_") || skill.name.size() > 64)
    return fail("its name has up to 64 letters, digits, '-' and '_'");
  if (skill.description.empty())
    return fail("it needs a description, which tells the agent when to use it");
  skill.description = printable(shorten(skill.description, kib));
  ASSIGN(skill.folder, real_path(folder));
  return skill;
}

}  // namespace

Result<std::vector<Skill>> find_skills(const Strings& globs) {
  std::map<std::string, Skill> named;
  for (const std::string& glob : globs) {
    Strings folders = exists(glob) ? Strings{glob} : expand_glob(glob);
    std::erase_if(folders, [](const std::string& folder) { return !exists(folder + "/SKILL.md"); });
    if (folders.empty())
      return fail(Fault::Invalid, "skills.use: {} is no folder with a SKILL.md", glob);
    for (const std::string& folder : folders) {
      auto skill = read_skill(folder);
      if (!skill)
        return fail(Fault::Invalid, "{}/SKILL.md: {}", printable(folder), skill.error().message);
      named[skill->name] = *skill;
      if (named.size() > max_skills)
        return fail(Fault::TooLarge, "a profile has at most {} skills", max_skills);
    }
  }
  std::vector<Skill> skills;
  skills.reserve(named.size());
  for (auto& [name, skill] : named) skills.push_back(std::move(skill));
  return skills;
}

}  // namespace paddock::profiles

#include "workspace/git_ignore.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "base/files.h"
#include "base/units.h"
#include "workspace/git_config.h"
#include "workspace/patterns.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_rules_bytes = mib;

std::string_view without_final_blanks(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
  return line;
}

bool fits_glob(const std::string& glob, const char* name) {
  return fnmatch(glob.c_str(), name, 0) == 0;
}

}  // namespace

void IgnoreRules::add(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (const std::string& whole : split(text, "\n")) {
    std::string_view line = without_final_blanks(whole);
    if (line.starts_with('#')) continue;
    Rule rule{.is_negated = line.starts_with('!'), .is_for_folders = line.ends_with('/')};
    if (rule.is_negated) line.remove_prefix(1);
    rule.globs = split(line, "/");
    if (rule.globs.empty()) continue;
    rule.is_anchored = line.starts_with('/') || rule.globs.size() > 1;
    // At the end it stands for one name at least.
    if (rule.is_anchored && rule.globs.back() == "**") rule.globs.emplace_back("*");
    rules_.push_back(std::move(rule));
  }
}

std::optional<bool> IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  if (rules_.empty()) return std::nullopt;
  const Strings names = split(path, "/");
  for (const Rule& rule : std::views::reverse(rules_)) {
    if ((is_folder || !rule.is_for_folders) && fits_glob(rule.globs.back(), names.back().c_str()) &&
        (!rule.is_anchored || globs_match(rule.globs, names, fits_glob)))
      return !rule.is_negated;
  }
  return std::nullopt;
}

GitIgnores::GitIgnores(std::string root, std::string global, bool looks_above, FileReader read)
    : root_(std::move(root)),
      global_(std::move(global)),
      looks_above_(looks_above),
      read_(std::move(read)) {}

bool GitIgnores::is_in_repository(const std::string& path) {
  return level_of(parent_of(path)).is_in_repository;
}

bool GitIgnores::ignores(const std::string& path, bool is_folder) {
  return is_ignored_in(level_of(parent_of(path)), path, is_folder);
}

bool GitIgnores::is_ignored_in(const Level& folder, std::string_view path, bool is_folder) {
  if (folder.is_ignored) return true;
  for (const Level* level = &folder; level != nullptr; level = level->above) {
    if (const auto said = level->rules.ignores(path.substr(level->prefix), is_folder)) return *said;
  }
  return false;
}

const GitIgnores::Level& GitIgnores::level_of(const std::string& folder) {
  if (const auto known = levels_.find(folder); known != levels_.end()) return known->second;
  Level level{.prefix = join_path(folder, "").size()};
  if (is_present(join_path(folder, ".git"))) {
    level.is_in_repository = true;
    level.rules = rules_of_repository(folder);
  } else if (folder != "/" && (looks_above_ || folder != root_)) {
    const Level& above = level_of(parent_of(folder));
    const bool is_ignored = is_ignored_in(above, folder, true);
    if (above.is_in_repository && !(is_ignored && folder == root_))
      level = {level.prefix, true, is_ignored, &above};
  }
  if (level.is_in_repository && !level.is_ignored)
    level.rules.add(read_(join_path(folder, ".gitignore"), max_rules_bytes).value_or(""));
  return levels_.emplace(folder, std::move(level)).first->second;
}

IgnoreRules GitIgnores::rules_of_repository(const std::string& top) const {
  const std::string git = common_git_folder(git_folder_at(top));
  std::string global = global_;
  if (const auto config = GitConfig::parse(read_(git + "/config", max_rules_bytes).value_or(""))) {
    const Strings& named = config->values({"core", std::nullopt, "excludesfile"});
    // The agent can write this setting, so it must not have any other file read.
    const auto file = named.empty() ? Error() : real_path(join_path(top, named.back()));
    if (file && is_within(*file, root_)) global = read_(*file, max_rules_bytes).value_or("");
  }
  IgnoreRules rules;
  rules.add(global);
  rules.add(read_(git + "/info/exclude", max_rules_bytes).value_or(""));
  return rules;
}

}  // namespace paddock::workspace

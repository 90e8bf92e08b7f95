#include "cli/git_settings.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/process.h"
#include "base/state_folder.h"
#include "base/units.h"
#include "jail/exposure.h"
#include "profiles/loader.h"
#include "workspace/git_config.h"

namespace paddock::cli {
namespace {

using workspace::GitConfig;

bool is_passed_on(const std::string& key) {
  static const Strings keys = split(
      "user.name user.email author.name author.email committer.name committer.email core.autocrlf "
      "core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.whitespace "
      "init.defaultbranch pull.rebase pull.ff merge.conflictstyle diff.renames "
      "diff.ignoresubmodules submodule.recurse push.default push.autosetupremote push.followtags "
      "fetch.prune merge.ff rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled "
      "diff.algorithm branch.sort tag.sort log.date core.commentchar",
      " ");
  return contains(keys, key) || (key.starts_with("status.") && split(key, ".").size() == 2);
}

struct CallersGit {
  StringMap settings;    // the system's and the user's
  StringMap repository;  // the project's own

  // The keys that were last set by a file in the project, and so perhaps by an agent.
  std::set<std::string> from_project;
};

Strings user_files() {
  const std::string named = environment_variable("GIT_CONFIG_GLOBAL");
  const std::string xdg = environment_variable("XDG_CONFIG_HOME");
  if (!named.empty()) return {named};
  return {(xdg.empty() ? home_folder() + "/.config" : xdg) + "/git/config",
          home_folder() + "/.gitconfig"};
}

bool leads_through(const std::string& path, const std::string& project) {
  const auto traced = jail::trace_path(path);
  const auto is_inside = [&](const auto& link) { return is_within(link.first, project); };
  return is_within(path, project) || (traced && (is_within(traced->real, project) ||
                                                 std::ranges::any_of(traced->links, is_inside)));
}

// Where the system's folders have no git. Included files are not followed.
CallersGit read_without_git(const std::string& project) {
  CallersGit found;
  for (const std::string& file : user_files()) {
    auto text = read_file(file, mib);
    const auto config = text ? GitConfig::parse(std::move(*text)) : text.error();
    if (!config) continue;
    for (const auto& [key, values] : config->settings()) {
      found.settings[key.text()] = values.back();
      if (leads_through(file, project)) found.from_project.insert(key.text());
    }
  }
  return found;
}

// Git runs outside the project and only reads; it is told the repository for the sake of includeIf.
CallersGit ask_git(const std::string& project) {
  StringMap environment = whole_environment();
  std::erase_if(environment, [](const auto& variable) {
    return !contains(
        split("HOME XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM", " "),
        variable.first);
  });
  environment["GIT_DIR"] = join_path(project, ".git");
  const auto listing = output_of(
      {"git", "config", "--list", "--show-scope", "--show-origin", "--null"}, environment);
  if (!listing) return read_without_git(project);
  const Strings fields = split(*listing, std::string_view("\0", 1));
  CallersGit found;
  std::map<std::string, bool> is_in_project;  // by origin
  // What such a file includes comes after it, and is the agent's to choose too.
  bool has_met_include = false;
  for (size_t i = 0; i + 2 < fields.size(); i += 3) {
    const std::string& origin = fields[i + 1];
    const size_t end = fields[i + 2].find('\n');
    const std::string key = fields[i + 2].substr(0, end);
    const bool is_callers = fields[i] == "system" || fields[i] == "global";
    (is_callers ? found.settings : found.repository)[key] =
        end == std::string::npos ? "true" : fields[i + 2].substr(end + 1);
    if (!is_callers) continue;
    if (!is_in_project.contains(origin))
      is_in_project[origin] =
          has_met_include || leads_through(origin.substr(origin.find(':') + 1), project);
    if (is_in_project[origin]) found.from_project.insert(key);
    has_met_include = has_met_include || (is_in_project[origin] && key.starts_with("include"));
  }
  return found;
}

CallersGit read_callers_git(const std::string& project) {
  const bool has_any =
      exists(join_path(project, ".git")) || std::ranges::any_of(user_files(), exists);
  CallersGit found = has_any ? ask_git(project) : CallersGit();
  const StringMap overrides{{"GIT_AUTHOR_NAME", "author.name"},
                            {"GIT_AUTHOR_EMAIL", "author.email"},
                            {"GIT_COMMITTER_NAME", "committer.name"},
                            {"GIT_COMMITTER_EMAIL", "committer.email"}};
  for (const auto& [variable, key] : overrides) {
    if (std::string value = environment_variable(variable.c_str()); !value.empty())
      found.settings[key] = std::move(value);
  }
  return found;
}

std::string config_text(const StringMap& settings, bool (*is_wanted)(const std::string&)) {
  GitConfig::Settings wanted;
  for (const auto& [key, value] : settings) {
    const size_t dot = key.find('.');
    if (is_wanted(key)) wanted[{key.substr(0, dot), std::nullopt, key.substr(dot + 1)}] = {value};
  }
  return GitConfig().with(wanted);
}

bool is_alias(const std::string& key) {
  return key.starts_with("alias.") && split(key, ".").size() == 2;
}

bool signs(const StringMap& settings) {
  return std::ranges::any_of(Strings{"commit.gpgsign", "tag.gpgsign"}, [&](const std::string& key) {
    return settings.contains(key) &&
           !contains(Strings{"false", "no", "off", "0", ""}, lower(settings.at(key)));
  });
}

}  // namespace

StringMap gather_git_settings(const std::string& project, bool is_personal) {
  CallersGit git = read_callers_git(project);
  StringMap& settings = git.settings;
  // Nothing that an agent can write may name a file for a jail to see.
  for (const char* key : {"core.hookspath", "core.excludesfile", "core.attributesfile"}) {
    if (git.from_project.contains(key)) settings.erase(key);
  }
  StringMap texts{{"config", config_text(settings, is_passed_on)}};
  if (signs(settings)) texts["signing"] = "user";
  if (signs(git.repository)) texts["signing"] = "repository";
  if (is_personal) {
    texts["aliases"] = config_text(settings, is_alias);
    texts["hooks"] = settings["core.hookspath"];
    texts["repository-hooks"] = git.repository["core.hookspath"];
  }
  if (settings.contains("filter.lfs.clean")) {
    texts["config"] +=
        "[filter \"lfs\"]\n\tclean = git-lfs clean -- %f\n\tsmudge = git-lfs smudge -- %f\n"
        "\tprocess = git-lfs filter-process\n\trequired = true\n";
  }
  const std::string xdg = environment_variable("XDG_CONFIG_HOME");
  const StringMap files{{"ignore", "core.excludesfile"}, {"attributes", "core.attributesfile"}};
  for (const auto& [name, key] : files) {
    const std::string usual = fmt::format("{}/git/{}", xdg.empty() ? "~/.config" : xdg, name);
    const std::string path = profiles::resolve_path(settings.contains(key) ? settings[key] : usual,
                                                    home_folder(), project);
    // One in the project is the agent's to point elsewhere.
    if (leads_through(path, project)) continue;
    if (auto text = read_file(path, 256 * kib)) texts[name] = std::move(*text);
  }
  std::erase_if(texts, [](const auto& text) { return text.second.empty(); });
  return texts;
}

}  // namespace paddock::cli

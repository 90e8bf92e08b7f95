#include "cli/git_settings.h"

#include "base/files.h"
#include "base/process.h"
#include "base/state_folder.h"
#include "base/units.h"
#include "profiles/loader.h"

namespace paddock::cli {
namespace {

bool is_passed_on(const std::string& key) {
  static const Strings keys = split(
      "user.name user.email author.name author.email committer.name committer.email core.autocrlf "
      "core.eol core.safecrlf core.filemode core.ignorecase core.quotepath core.whitespace "
      "init.defaultbranch pull.rebase pull.ff merge.conflictstyle diff.renames "
      "diff.ignoresubmodules "
      "submodule.recurse",
      " ");
  return contains(keys, key) || (key.starts_with("status.") && split(key, ".").size() == 2);
}

// The system's and the user's settings. Git runs outside the project and only reads; it is told
// the repository for the sake of includeIf.
StringMap read_settings(const std::string& project) {
  StringMap environment = whole_environment();
  std::erase_if(environment, [](const auto& variable) {
    return !contains(
        split("HOME XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM", " "),
        variable.first);
  });
  environment["GIT_DIR"] = join_path(project, ".git");
  const auto listing =
      output_of({"git", "config", "--list", "--show-scope", "--null"}, environment);
  const Strings fields = split(listing ? *listing : "", std::string_view("\0", 1));
  StringMap settings;
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (fields[i] != "system" && fields[i] != "global") continue;
    const size_t end = fields[i + 1].find('\n');
    settings[fields[i + 1].substr(0, end)] =
        end == std::string::npos ? "true" : fields[i + 1].substr(end + 1);
  }
  const StringMap overrides{{"GIT_AUTHOR_NAME", "author.name"},
                            {"GIT_AUTHOR_EMAIL", "author.email"},
                            {"GIT_COMMITTER_NAME", "committer.name"},
                            {"GIT_COMMITTER_EMAIL", "committer.email"}};
  for (const auto& [variable, key] : overrides) {
    if (std::string value = environment_variable(variable.c_str()); !value.empty())
      settings[key] = std::move(value);
  }
  return settings;
}

}  // namespace

StringMap gather_git_settings(const std::string& project) {
  if (!exists(join_path(project, ".git"))) return {};
  StringMap settings = read_settings(project);
  StringMap texts;
  for (const auto& [key, value] : settings) {
    if (!is_passed_on(key)) continue;
    const std::string escaped =
        replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
    const size_t dot = key.find('.');
    texts["config"] +=
        fmt::format("[{}]\n\t{} = \"{}\"\n", key.substr(0, dot), key.substr(dot + 1), escaped);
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
    if (is_within(path, project)) continue;
    if (auto text = read_file(path, 256 * kib)) texts[name] = std::move(*text);
  }
  return texts;
}

}  // namespace paddock::cli

#include "workspace/git.h"

#include <sys/stat.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/units.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_pointer_bytes = 8 * kib;
// Every setting repeats its section, and every hazard its path, so a small file could grow large.
constexpr size_t max_parsed_bytes = 16 * mib;
constexpr size_t max_hazards_in_config = 1000;

// What init, clone, worktree and submodule write, and a few more that name no program.
bool is_harmless(const std::string& key) {
  static const Strings keys = split(
      "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase "
      "core.precomposeunicode core.symlinks core.autocrlf core.eol core.sparsecheckout "
      "core.sparsecheckoutcone index.sparse user.name user.email remote.url remote.pushurl "
      "remote.fetch remote.tagopt remote.mirror remote.promisor remote.partialclonefilter "
      "branch.remote branch.merge branch.rebase branch.vscode-merge-base submodule.url "
      "submodule.active extensions.objectformat extensions.worktreeconfig extensions.refstorage "
      "extensions.partialclone init.defaultbranch commit.gpgsign pull.rebase gc.auto "
      "core.quotepath core.safecrlf push.default push.autosetupremote pull.ff fetch.prune "
      "merge.conflictstyle lfs.repositoryformatversion extensions.relativeworktrees "
      "remote.gh-resolved remote.skipfetchall remote.pushdefault branch.pushremote "
      "branch.description branch.gh-merge-base rebase.autostash rebase.autosquash rerere.enabled "
      "tag.gpgsign lfs.access",
      " ");
  return contains(keys, key) || key.starts_with("color.") || key.starts_with("status.") ||
         key.starts_with("advice.");
}

// The section's name, if the line is `[name]` or `[name "subsection"]` and no more.
std::optional<std::string> section_of(std::string_view line) {
  if (!line.ends_with(']')) return std::nullopt;
  const std::string_view inner = line.substr(1, line.size() - 2);
  const std::string_view name = inner.substr(0, inner.find(' '));
  const std::string_view rest = inner.substr(name.size());
  const bool quoted = rest.starts_with(" \"") && rest.find_first_of("\"\\", 2) == rest.size() - 1 &&
                      rest.ends_with('"');
  if (!is_word(name, "-") || !(rest.empty() || quoted)) return std::nullopt;
  return lower(name);
}

// The real path that a file names after `prefix`, from `base`. Git drops only the line's end.
std::optional<std::string> path_in(const std::string& file, std::string_view prefix,
                                   const std::string& base) {
  auto text = read_plain_file(file, max_pointer_bytes);
  if (!text || !text->starts_with(prefix)) return std::nullopt;
  text->erase(text->find_last_not_of("\r\n") + 1);
  auto real = real_path(join_path(base, text->substr(prefix.size())));
  // Under /proc a path means something else to each process.
  if (!real || contains(*text, "proc/")) return std::nullopt;
  return std::move(*real);
}

// For a worktree's folder, REPOSITORY/worktrees/NAME: that repository, if its commondir agrees.
std::optional<std::string> repository_of_worktree(const std::string& folder) {
  std::string repository = parent_of(parent_of(folder));
  if (name_of(parent_of(folder)) != "worktrees" || !is_git_folder(repository) ||
      path_in(folder + "/commondir", "", folder) != repository) {
    return std::nullopt;
  }
  return repository;
}

Hazard hazard(const std::string& path, std::string why, std::string_view content) {
  return {path, std::move(why), hex(sha256({path, "\n", content}))};
}

// A file's bytes or a link's target. What cannot be read must not pass for empty or for unchanged,
// so it gives a text that changes whenever the file does.
std::string content_of(const std::string& path) {
  if (auto text = read_plain_file(path, 4 * mib)) return std::move(*text);
  if (auto target = read_link(path)) return std::move(*target);
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return "";
  return fmt::format("unread {} {}.{}", info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

// What git-lfs installs wherever it runs. Its message differs between releases.
bool is_hook_of_lfs(const std::string& name, const std::string& text) {
  const Strings lines = split(text, "\n");
  if (lines.size() != 3 || lines[0] != "#!/bin/sh" || !is_word(name, "-") ||
      !(name == "pre-push" || name.starts_with("post-")) ||
      lines[2] != fmt::format("git lfs {} \"$@\"", name))
    return false;
  constexpr std::string_view end = "\"; exit 2; }";
  for (const char* says : {R"(echo >&2 ")", R"(printf >&2 "\n%s\n\n" ")"}) {
    const std::string start = fmt::format("command -v git-lfs >/dev/null 2>&1 || {{ {}", says);
    if (!lines[1].starts_with(start)) continue;
    const std::string rest = replace_all(lines[1].substr(start.size()), "\\n", " ");
    return rest.ends_with(end) && is_word(rest.substr(0, rest.size() - end.size()), " .,'()/-");
  }
  return false;
}

std::optional<Hazard> hazard_in(const GitSetting& setting, const std::string& file,
                                const Strings& roots) {
  if (setting.key == "core.worktree" &&
      setting.value.find_first_of("\"\\#;") == std::string::npos) {
    const auto tree = real_path(join_path(parent_of(file), setting.value));
    if (tree ? is_within_any(*tree, roots) : setting.value.starts_with("../")) return std::nullopt;
  }
  if (is_harmless(setting.key)) return std::nullopt;
  Hazard found = hazard(
      file, setting.key.empty() ? "it has a line that is not plain" : "it sets " + setting.key,
      setting.line);
  found.is_a_setting = true;
  return found;
}

void check_config(const std::string& file, const Strings& roots, std::vector<Hazard>& hazards) {
  if (!is_present(file)) return;
  const auto text = read_plain_file(file, mib);
  if (!text) {
    if (text.error().code == ENOENT) return;
    hazards.push_back(hazard(file, "it is not a plain git configuration", content_of(file)));
    return;
  }
  const size_t most = hazards.size() + max_hazards_in_config;
  for (const GitSetting& setting : parse_git_config(*text)) {
    auto found = hazard_in(setting, file, roots);
    if (!found) continue;
    if (hazards.size() == most) found->fingerprint = hazard(file, "", *text).fingerprint;
    hazards.push_back(std::move(*found));
    if (hazards.size() > most) return;
  }
}

}  // namespace

std::vector<GitSetting> parse_git_config(std::string_view text) {
  std::vector<GitSetting> settings;
  std::string header;
  std::optional<std::string> section;
  size_t parsed_bytes = 0;
  for (const std::string& raw : split(text, "\n")) {
    const std::string_view line = trim(raw);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (line.starts_with('[')) {
      header = line;
      section = section_of(line);
      if (section) continue;
    }
    parsed_bytes += sizeof(GitSetting) + header.size() + line.size();
    if (parsed_bytes > max_parsed_bytes) {
      settings.push_back({.line = hex(sha256({text}))});
      break;
    }
    const size_t equals = std::min(line.find('='), line.size());
    const std::string_view name = trim(line.substr(0, equals));
    // A backslash at the end joins the next line on, whatever that looks like.
    if (line.ends_with('\\')) section.reset();
    settings.push_back({section && is_word(name, "-") ? *section + "." + lower(name) : "",
                        std::string(trim(line.substr(std::min(equals + 1, line.size())))),
                        fmt::format("{}\n{}", header, line)});
  }
  return settings;
}

std::vector<GitSetting> read_git_config(const std::string& file) {
  const auto text = read_plain_file(file, mib);
  return parse_git_config(text ? *text : "");
}

bool is_git_folder(const std::string& folder) {
  return is_present(folder + "/HEAD") &&
         (is_present(folder + "/commondir") ||
          (is_present(folder + "/objects") && is_present(folder + "/refs")));
}

std::optional<std::string> follow_git_pointer(const std::string& pointer) {
  if (!read_link(pointer)) return path_in(pointer, "gitdir: ", parent_of(pointer));
  auto real = real_path(pointer);
  if (!real || !is_folder(*real)) return std::nullopt;
  return std::move(*real);
}

std::optional<std::string> repository_outside(const std::string& project) {
  const std::string pointer = join_path(project, ".git");
  auto folder = read_link(pointer) ? std::nullopt : follow_git_pointer(pointer);
  if (!folder || is_within(*folder, project) || !is_git_folder(*folder)) return std::nullopt;
  if (path_in(*folder + "/gitdir", "", *folder) == pointer) return repository_of_worktree(*folder);
  for (const GitSetting& setting : read_git_config(*folder + "/config")) {
    const auto tree = real_path(join_path(*folder, replace_all(setting.value, "\"", "")));
    if (setting.key == "core.worktree" && tree && *tree == project) return folder;
  }
  return std::nullopt;
}

std::optional<std::string> checkout_of(const std::string& folder) {
  const auto pointer = name_of(parent_of(folder)) == "worktrees"
                           ? path_in(folder + "/gitdir", "", folder)
                           : std::nullopt;
  if (!pointer || follow_git_pointer(*pointer) != folder) return std::nullopt;
  return parent_of(*pointer);
}

Strings borrowed_objects(const std::string& folder) {
  const auto text = read_plain_file(folder + "/objects/info/alternates", max_pointer_bytes);
  Strings folders;
  for (const std::string& line : split(text ? *text : "", "\n")) {
    if (auto real = real_path(join_path(folder + "/objects", line))) folders.push_back(*real);
  }
  return folders;
}

bool is_tracked(const std::string& project, const std::string& path) {
  if (path == project || !is_within(path, project)) return false;
  const std::string git = join_path(project, ".git");
  const auto index = read_plain_file(follow_git_pointer(git).value_or(git) + "/index", 256 * mib);
  // An entry's name follows the byte with its length, and ends with a NUL.
  const std::string name = path.substr(join_path(project, "").size());
  return index && contains(*index, is_folder(path) ? name + "/"
                                                   : static_cast<char>(name.size()) + name + '\0');
}

std::string config_without_hazards(const std::string& file, const Strings& roots,
                                   const std::set<std::string>& approved) {
  std::string text;
  for (const GitSetting& setting : read_git_config(file)) {
    const auto found = hazard_in(setting, file, roots);
    if (!found || (!setting.key.empty() && approved.contains(found->fingerprint)))
      text += setting.line + "\n";
  }
  return text;
}

std::vector<Hazard> hazards_in_git_folder(const std::string& folder, const Strings& roots) {
  std::vector<Hazard> hazards;
  if (!is_git_folder(folder)) return hazards;
  // An empty commondir is one that git is still writing.
  if (const std::string file = folder + "/commondir";
      !content_of(file).empty() &&
      !is_within_any(repository_of_worktree(folder).value_or(""), roots)) {
    hazards.push_back(hazard(file, "it sends git to another configuration", content_of(file)));
  }
  check_config(folder + "/config", roots, hazards);
  check_config(folder + "/config.worktree", roots, hazards);
  const std::string hooks = folder + "/hooks";
  if (read_link(hooks)) {
    hazards.push_back(hazard(hooks, "it is a link to other hooks", content_of(hooks)));
    return hazards;
  }
  // A walk also sees into a folder that may be entered and not listed.
  const auto note = [&](const std::string& hook, unsigned char /*type*/) {
    if (contains(name_of(hook), ".")) return false;
    const std::string content = content_of(hook);
    if (read_link(hook) || !is_hook_of_lfs(name_of(hook), content))
      hazards.push_back(hazard(hook, "it is a git hook", content));
    return false;
  };
  walk(hooks, note, nullptr);
  return hazards;
}

std::vector<Hazard> hazards_in_git_pointer(const std::string& pointer, const Strings& roots) {
  if ((is_folder(pointer) && !read_link(pointer)) || content_of(pointer).empty()) return {};
  const auto target = follow_git_pointer(pointer);
  if (target && is_within_any(*target, roots)) return {};
  if (!target && !read_link(pointer)) {
    const auto text = read_plain_file(pointer, max_pointer_bytes);
    if (!text && text.error().code != ENOENT)
      return {hazard(pointer, "where it sends git cannot be read", content_of(pointer))};
    // One that leads nowhere harms nobody yet, and is looked at again.
    if (!text || !contains(*text, "proc/")) return {};
  }
  return {hazard(pointer, "it sends git to a repository outside the project", target.value_or(""))};
}

}  // namespace paddock::workspace

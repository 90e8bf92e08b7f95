#include "supervisor/relocation.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "supervisor/file_plan.h"

namespace paddock::supervisor {
namespace {

void link_old_path(const Sandbox& sandbox, const Fd& home) {
  const std::string& project = sandbox.project;
  const std::string& old_home = sandbox.settings.home;
  if (!is_within(project, old_home) || project == old_home) return;
  Strings folders = split(project.substr(old_home.size()), "/");
  if (folders.empty() || contains(folders, "..")) return;
  const std::string name = folders.back();
  folders.pop_back();
  auto folder = duplicate(home.get());
  for (size_t i = 0; i < folders.size() && folder; ++i) {
    mkdirat(folder->get(), folders[i].c_str(), 0700);
    folder = open_without_links(folder->get(), folders[i], O_PATH | O_DIRECTORY);
  }
  if (folder) ignore(symlinkat(usual_copy_target, folder->get(), name.c_str()));
}

// Claude Code files a session under its folder's path, with a dash for each other character.
std::string as_claude_names(std::string path) {
  std::ranges::replace_if(path, [](char c) { return !is_word({&c, 1}, ""); }, '-');
  return path;
}

void move_claude_sessions(const Sandbox& sandbox, const Fd& home) {
  const auto folder = open_without_links(home.get(), ".claude/projects", O_RDONLY | O_DIRECTORY);
  if (!folder) return;
  const Strings names = list_folder(path_of(*folder));
  const std::string before = as_claude_names(sandbox.project);
  const std::string after = as_claude_names(usual_copy_target);
  for (const std::string& name : names) {
    // It spells a long or non-ASCII path in ways of its own.
    const bool is_the_only = names.size() == 1 && !name.starts_with(after);
    if (!name.starts_with(before) && !is_the_only) continue;
    const std::string moved = name.starts_with(before) ? after + name.substr(before.size()) : after;
    renameat2(folder->get(), name.c_str(), folder->get(), moved.c_str(), RENAME_NOREPLACE);
  }
}

}  // namespace

void relocate_agent(const Sandbox& sandbox, const std::string& home) {
  const auto folder = open_file(home, O_PATH | O_DIRECTORY);
  if (!folder || sandbox.replays_in_place()) return;
  link_old_path(sandbox, *folder);
  move_claude_sessions(sandbox, *folder);
}

}  // namespace paddock::supervisor

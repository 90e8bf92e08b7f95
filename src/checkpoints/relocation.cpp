#include "checkpoints/relocation.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.h"
#include "plan/agent_home.h"

namespace paddock::checkpoints {
namespace {

void link_old_path(const Sandbox& sandbox, const std::string& home) {
  const std::string& project = sandbox.project;
  const std::string& old_home = sandbox.settings.home;
  if (!is_within(project, old_home)) return;
  const auto folder = plan::make_folder_above(home, project.substr(old_home.size()));
  if (folder) ignore(symlinkat(usual_copy_target, folder->get(), name_of(project).c_str()));
}

void move_sessions(const Fd& folder, const policy::SessionNaming& naming,
                   const std::string& project) {
  const Strings names = list_folder(path_of(folder));
  const std::string before = naming.stem_for(project);
  const std::string after = naming.stem_for(usual_copy_target);
  for (const std::string& name : names) {
    // An agent may spell a long or non-ASCII path in ways of its own.
    const bool is_the_only = names.size() == 1 && !name.starts_with(after);
    if (!name.starts_with(before) && !is_the_only) continue;
    const std::string moved =
        after + (name.starts_with(before) ? name.substr(before.size()) : naming.suffix);
    renameat2(folder.get(), name.c_str(), folder.get(), moved.c_str(), RENAME_NOREPLACE);
  }
}

}  // namespace

void relocate_agent(const Sandbox& sandbox, const std::string& home) {
  const auto top = open_file(home, O_PATH | O_DIRECTORY);
  if (!top || sandbox.replays_in_place()) return;
  link_old_path(sandbox, home);
  for (const auto& [path, naming] : sandbox.profile.agent.sessions) {
    const auto folder = open_without_links(top->get(), path.substr(2), O_RDONLY | O_DIRECTORY);
    if (folder) move_sessions(*folder, naming, sandbox.project);
  }
}

}  // namespace paddock::checkpoints

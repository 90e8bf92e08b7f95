#pragma once

#include <memory>

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"
#include "secrets/git_configs.h"
#include "secrets/stand_ins.h"
#include "workspace/guard.h"

namespace paddock::plan {

// What looks after the host's trees while a jail can write them.
struct HostFiles {
  std::shared_ptr<workspace::Guard> guard;           // null where there is no such tree
  std::shared_ptr<secrets::StandIns> stand_ins;      // null where nothing is masked
  std::shared_ptr<secrets::GitConfigs> git_configs;  // null where no repository is guarded
};

struct FilePlan {
  jail::Layout layout;
  HostFiles host_files;
  secrets::StandIns::News masks;
  Strings notices;
  Strings notices_once;  // for each project
};

// For a jail that an earlier daemon started. It walks the trees.
HostFiles reopen_host_files(const StateFolder& state, const Sandbox& sandbox);

// The trees that a jail sees, apart from its command's installation, and the covers over them.
Result<FilePlan> plan_files(const StateFolder& state, const Sandbox& sandbox, bool for_setup);

// Where in the jail a command starts that was given in the host's folder `folder`.
std::string folder_in_jail(const StateFolder& state, const Sandbox& sandbox,
                           const std::string& folder);
// The jail's name for a path of the host's project. Any other path stays as it is.
std::string place_in_jail(const Sandbox& sandbox, const std::string& path);

}  // namespace paddock::plan

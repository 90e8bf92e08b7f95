#pragma once

#include <memory>

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::workspace {
class Guard;
}

namespace paddock::plan {

struct FilePlan {
  jail::Layout layout;
  std::shared_ptr<workspace::Guard> guard;  // null where no tree of the host's is writable
  Strings notices;
};

// The trees that a jail sees, apart from its command's installation, and the covers over them.
Result<FilePlan> plan_files(const StateFolder& state, const Sandbox& sandbox, bool for_setup);

// Where in the jail a command starts that was given in the host's folder `folder`.
std::string folder_in_jail(const StateFolder& state, const Sandbox& sandbox,
                           const std::string& folder);

}  // namespace paddock::plan

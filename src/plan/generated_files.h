#pragma once

#include "egress/vault.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Gives a jail the files of its profile's [files.generate], with their blanks filled. The command
// must have its placeholders by now. A file in the home folder is written at once, unless the
// sandbox already has it.
Status add_generated_files(const Sandbox& sandbox, const egress::Vault& vault,
                           jail::Command& command, jail::Layout& layout);

}  // namespace paddock::plan

#pragma once

#include <string>

#include "base/fd.h"

namespace paddock::plan {

// Makes and opens the folder that is to hold `path`, which starts at a sandbox's `home` on the
// host. The agent can write there, so no link is followed.
Result<Fd> make_folder_above(const std::string& home, const std::string& path);

}  // namespace paddock::plan

#pragma once

#include <string>

#include "sandbox/sandbox.h"

namespace paddock::checkpoints {

// An agent that worked at the project's own path now finds its files at /workspace. This leads the
// old path there, if it was in the home folder, and moves the sessions that are filed under it.
// `home` is the sandbox's home folder on the host. It does what it can, and follows no link.
void relocate_agent(const Sandbox& sandbox, const std::string& home);

}  // namespace paddock::checkpoints

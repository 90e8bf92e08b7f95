#pragma once

#include "base/text.h"

// A list of arguments, as the line that tool rules match.

namespace paddock::policy {

// Whether this is a shell that takes its commands from its input.
bool reads_commands(const Strings& arguments);

// What would be typed into a shell to do the same. Of `bash -l -c SCRIPT` that is the script.
std::string command_line(const Strings& arguments);

}  // namespace paddock::policy

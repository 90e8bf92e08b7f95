#pragma once

#include <string>

namespace paddock::cli {

using RunDaemon = int (*)(const std::string& config_file, int ready);

// Parses the command line, does what it says, and returns the exit code.
int run(int argc, char** argv, RunDaemon run_daemon);

}  // namespace paddock::cli

#include <string_view>

#include "base/fd.h"
#include "cli/cli.h"
#include "jail/launcher.h"
#include "server/daemon.h"

// One binary with several roles. Init is a fork of the launcher.
int main(int argc, char** argv) {
  if (!paddock::ensure_standard_descriptors()) return 125;
  if (argc >= 2 && std::string_view(argv[1]) == "launcher") {
    return paddock::jail::run_launcher({argv + 2, argv + argc});
  }
  return paddock::cli::run(argc, argv, paddock::server::run_daemon);
}

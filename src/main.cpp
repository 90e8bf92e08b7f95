#include <string_view>

#include "base/fd.h"
#include "cli/cli.h"
#include "jail/launcher.h"
#include "server/daemon.h"
#include "workspace/borrowing/blob_reader.h"
#include "workspace/borrowing/keeper.h"

// One binary with several roles. Init is a fork of the launcher.
int main(int argc, char** argv) {
  if (!paddock::ensure_standard_descriptors()) return 125;
  if (argc >= 2 && std::string_view(argv[1]) == "launcher") {
    return paddock::jail::run_launcher({argv + 2, argv + argc});
  }
  if (argc == 3 && argv[1] == std::string_view(paddock::workspace::pack_keeper_role))
    return paddock::workspace::run_pack_keeper(argv[2]);
  if (argc == 3 && argv[1] == std::string_view(paddock::workspace::blob_reader_role))
    return paddock::workspace::run_blob_reader(argv[2]);
  return paddock::cli::run(argc, argv, paddock::server::run_daemon);
}

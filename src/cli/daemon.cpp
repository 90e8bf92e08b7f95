#include "cli/commands.h"

namespace paddock::cli {
namespace {

struct DaemonOptions {
  std::string config;
  int ready = -1;
};

}  // namespace

Command daemon_command(RunDaemon run_daemon) {
  const auto options = std::make_shared<DaemonOptions>();
  return {.name = "daemon",
          .summary = "Run the daemon in the foreground",
          .detail = "Other commands start a personal daemon when they need one.",
          .parameters = {Parameter{"--config", &options->config,
                                   "Its configuration (default: daemon.toml in its folder)"}
                             .offers(Offer::TomlFiles),
                         Parameter{"--ready-fd", &options->ready}.hidden()},
          .action = [run_daemon, options] { return run_daemon(options->config, options->ready); }};
}

}  // namespace paddock::cli

#include "backup/backup.h"

#include "backup/restore.h"
#include "base/process.h"
#include "base/state_folder.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

struct BackupOptions {
  std::string file;
  std::string state;
};

Result<std::string> chosen_state(const BackupOptions& options) {
  if (!options.state.empty()) return options.state;
  if (!service_variable().empty()) {
    return fail(Fault::Invalid,
                "this works on a folder, not through {}; for the service, run it as "
                "root with --state /var/lib/paddock",
                service_variable());
  }
  ASSIGN(const StateFolder state, StateFolder::from_environment());
  return state.path();
}

Result<int> back_up(const BackupOptions& options) {
  ASSIGN(const std::string state, chosen_state(options));
  ASSIGN(const backup::Made made, backup::make_backup(state, options.file));
  for (const std::string& gap : made.left_out) say("left out " + gap);
  say(fmt::format("{} holds {}, with {} sandbox{} and {}, in {}", options.file, state,
                  made.sandboxes, made.sandboxes == 1 ? "" : "es", counted(made.files, "file"),
                  format_size(made.bytes)));
  return made.left_out.empty() ? 0 : 1;
}

Result<int> restore_backup(const BackupOptions& options) {
  ASSIGN(const std::string state, chosen_state(options));
  ASSIGN(const backup::Label label, backup::restore(options.file, state));
  say(fmt::format("{} is restored to how it was at {}", state, label.time));
  return 0;
}

std::vector<Parameter> backup_parameters(BackupOptions& options) {
  return {
      Parameter{"file", &options.file, "The backup"}.offers(Offer::Files).required().not_empty(),
      Parameter{"--state", &options.state, "The state folder (default: your own daemon's)"}
          .takes("FOLDER")
          .offers(Offer::Folders)
          .not_empty()};
}

}  // namespace

Command backup_command() {
  const auto options = std::make_shared<BackupOptions>();
  return {.name = "backup",
          .summary = "Write all that a daemon keeps to one file",
          .detail = "The daemon may be running. It exits with 1 if something was left out.",
          .parameters = backup_parameters(*options),
          .action = [options] { return back_up(*options); }};
}

Command restore_command() {
  const auto options = std::make_shared<BackupOptions>();
  return {.name = "restore",
          .summary = "Make a state folder from a backup",
          .detail = "The folder must be missing or empty.",
          .parameters = backup_parameters(*options),
          .action = [options] { return restore_backup(*options); }};
}

}  // namespace paddock::cli

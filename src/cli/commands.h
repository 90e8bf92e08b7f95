#pragma once

#include "cli/cli.h"
#include "cli/command.h"

namespace paddock::cli {

struct CommandGroup {
  std::string_view title;
  std::vector<std::function<Command()>> commands;  // what defines each
};

// In the order of --help.
std::vector<CommandGroup> command_groups(RunDaemon run_daemon);

// Each stands beside the code that does its work.
Command run_command();
Command resume_command();
Command exec_command();
Command attach_command();
Command stop_command();
Command remove_command();
Command publish_command();
Command allow_command();
Command rotate_command();
Command revoke_command();
Command list_command();
Command log_command();
Command df_command();
Command prune_command();
Command backup_command();
Command restore_command();
Command doctor_command();
Command history_command();
Command forget_command();
Command budget_command();
Command usage_command();
Command prices_command();
Command sees_command();
Command explain_command();
Command draft_command();
Command approvals_command();
Command approve_command();
Command deny_command();
Command freeze_command();
Command thaw_command();
Command audit_command();
Command ui_command();
Command mcp_command();
Command copy_command();
Command checkpoints_command();
Command diff_command();
Command undo_command();
Command apply_command();
Command fork_command();
Command replay_command();
Command export_command();
Command import_command();
Command snapshot_command();
Command trigger_command();
Command check_command();
Command trust_command();
Command daemon_command(RunDaemon run_daemon);

}  // namespace paddock::cli

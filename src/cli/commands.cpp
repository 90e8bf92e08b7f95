#include "cli/commands.h"

namespace paddock::cli {

std::vector<CommandGroup> command_groups(RunDaemon run_daemon) {
  return {{"Run",
           {run_command, resume_command, exec_command, attach_command, stop_command, list_command,
            remove_command}},
          {"Review and take back",
           {diff_command, undo_command, apply_command, checkpoints_command, history_command,
            log_command, fork_command, replay_command, forget_command}},
          {"Decide what a jail gets",
           {sees_command, allow_command, publish_command, explain_command, draft_command,
            trust_command, check_command, rotate_command, revoke_command}},
          {"Watch and limit",
           {approvals_command, approve_command, deny_command, freeze_command, thaw_command,
            budget_command, usage_command, prices_command, audit_command, ui_command}},
          {"Move and drive sandboxes",
           {copy_command, export_command, import_command, snapshot_command, trigger_command,
            mcp_command}},
          {"Paddock itself",
           {df_command, prune_command, backup_command, restore_command, doctor_command,
            std::bind_front(daemon_command, run_daemon)}}};
}

}  // namespace paddock::cli

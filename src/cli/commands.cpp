#include "cli/commands.h"

namespace paddock::cli {

std::vector<std::function<Command()>> all_commands(RunDaemon run_daemon) {
  return {run_command,
          resume_command,
          exec_command,
          attach_command,
          stop_command,
          remove_command,
          publish_command,
          allow_command,
          rotate_command,
          revoke_command,
          list_command,
          log_command,
          doctor_command,
          history_command,
          forget_command,
          budget_command,
          usage_command,
          explain_command,
          draft_command,
          approvals_command,
          approve_command,
          deny_command,
          freeze_command,
          thaw_command,
          audit_command,
          ui_command,
          mcp_command,
          copy_command,
          checkpoints_command,
          diff_command,
          undo_command,
          apply_command,
          fork_command,
          replay_command,
          export_command,
          import_command,
          snapshot_command,
          trigger_command,
          check_command,
          trust_command,
          std::bind_front(daemon_command, run_daemon)};
}

}  // namespace paddock::cli

#pragma once

#include "cli/client.h"
#include "cli/options.h"

// Each returns the exit code. An error becomes a message and exit code 125.

namespace paddock::cli {

using Outcome = Task<Result<int>>;

// run.cpp
Outcome run_command(Client& client, const Options& options);
Outcome resume_command(Client& client, const Options& options);
Outcome exec_command(Client& client, const Options& options);
Outcome attach_command(Client& client, const Options& options);

// manage.cpp
Outcome stop_command(Client& client, const Options& options);
Outcome remove_command(Client& client, const Options& options);
Outcome forget_command(Client& client, const Options& options);
Outcome freeze_command(Client& client, const Options& options);
Outcome thaw_command(Client& client, const Options& options);
Outcome allow_command(Client& client, const Options& options);
Outcome publish_command(Client& client, const Options& options);

// secrets.cpp
Outcome rotate_command(Client& client, const Options& options);
Outcome revoke_command(Client& client, const Options& options);

// explain.cpp
Outcome explain_command(Client& client, const Options& options);

// draft.cpp
Outcome draft_command(Client& client, const Options& options);

// doctor.cpp
Outcome doctor_command(Client& client, const Options& options);

// listings.cpp
Outcome list_command(Client& client, const Options& options);
Outcome log_command(Client& client, const Options& options);

// history.cpp
Outcome history_command(Client& client, const Options& options);

// approvals.cpp
Outcome approvals_command(Client& client, const Options& options);
Outcome approve_command(Client& client, const Options& options);
Outcome deny_command(Client& client, const Options& options);
// audit.cpp
Outcome audit_verify_command(Client& client, const Options& options);
Outcome audit_head_command(Client& client, const Options& options);
Outcome audit_key_command(Client& client, const Options& options);
// ui.cpp
Outcome ui_command(Client& client, const Options& options);
// mcp.cpp
Outcome mcp_command(Client& client, const Options& options);
// transfer.cpp
Outcome copy_command(Client& client, const Options& options);
// changes.cpp
Outcome checkpoints_command(Client& client, const Options& options);
Outcome diff_command(Client& client, const Options& options);
Outcome undo_command(Client& client, const Options& options);
// apply.cpp
Outcome apply_command(Client& client, const Options& options);
// fork.cpp
Outcome fork_command(Client& client, const Options& options);
// replay.cpp
Outcome replay_command(Client& client, const Options& options);
// snapshot.cpp
Outcome snapshot_build_command(Client& client, const Options& options);
Outcome snapshot_list_command(Client& client, const Options& options);
Outcome snapshot_remove_command(Client& client, const Options& options);
// trigger.cpp
Outcome trigger_test_command(Client& client, const Options& options);
// moving.cpp
Outcome export_command(Client& client, const Options& options);
Outcome import_command(Client& client, const Options& options);
// spending.cpp
Outcome budget_command(Client& client, const Options& options);
Outcome usage_command(Client& client, const Options& options);

}  // namespace paddock::cli

#pragma once

#include "plan/file_plan.h"
#include "plan/secrets.h"
#include "sandbox/kept_secrets.h"
#include "supervisor/entry.h"

// The caller's variables that a jail's credentials and its MCP servers' are read from. Nobody but
// the caller has them, so they are kept for the daemon that takes the jail over.

namespace paddock::supervisor {

// After the jail's start, and after each change to them. A failure is also logged.
Status keep_variables(const Entry& entry);
// After a takeover. What is lost is logged, and can be sent again by the caller.
void recall_variables(const Entry& entry);

// The same for what the project's pipes gave, since they are read only once. Failures are logged.
void keep_pipes(KeptSecrets& kept, const std::string& sandbox, const secrets::StandIns& stand_ins);
plan::Secrets recall_pipes(KeptSecrets& kept, const std::string& sandbox);

}  // namespace paddock::supervisor

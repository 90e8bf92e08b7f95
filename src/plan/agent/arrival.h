#pragma once

#include "plan/agent/callers_home.h"
#include "plan/agent/loans.h"
#include "plan/agent/secrets.h"

namespace paddock::plan {

// What the steps share that fill a sandbox's home folder for its agent.
struct Arrival {
  const Sandbox& sandbox;
  const CallersHome& caller;
  const std::vector<Lender>& lenders;
  AgentSecrets& secrets;
  Ledger& ledger;
  jail::Layout& layout;
  Strings& notices;  // each is said once for the project

  void leave_out(const std::string& path, const Error& why) const {
    if (why.kind != Fault::NotFound)
      notices.push_back(printable(fmt::format("left out ~/{}: {}", path, why.message)));
  }
};

// The caller's files of settings, over the answers of the project's earlier runs. Returns their
// text.
Result<std::string> bring_settings(const Arrival& arrival);
// The caller's instructions, skills and the like, with the scripts that `settings` names.
Status bring_copies(const Arrival& arrival, std::string_view settings);
// The project's memory, and its conversations from other sandboxes and from outside.
Status bring_conversations(const Arrival& arrival, const Strings& command);
// For an agent that has them all in one database, which cannot be lent in parts: a command that
// carries a conversation on gets a copy of the database that has it.
Status bring_database(const Arrival& arrival, const std::string& path, const Strings& arguments);

}  // namespace paddock::plan

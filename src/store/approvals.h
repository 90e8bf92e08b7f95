#pragma once

#include <optional>
#include <string>
#include <vector>

#include "contract/events/approvals.h"
#include "store/database.h"

// Each change to an approval is committed together with its event.

namespace paddock::store {

// An answer that also counts for later repeats.
struct StandingAnswer {
  std::string id;
  std::string owner;
  std::string profile;  // in a service, the granted profile
  std::string sandbox;  // its id; empty: every sandbox of that owner and profile
  std::string digest;
  bool allowed = false;
  std::string kind;
  std::string summary;
  std::string by;
  std::int64_t time = 0;
  std::string sandbox_name;  // only read
};

Status open_approval(Database& database, const std::string& sandbox,
                     const events::ApprovalRequested& request);
Status close_approval(Database& database, const std::string& sandbox, const std::string& id,
                      const events::Entry& event, const std::optional<StandingAnswer>& standing);
// Closes those that an earlier daemon left waiting.
Status withdraw_old_approvals(Database& database);

// By its owner, profile, sandbox and digest. A refusal goes before a grant.
Result<std::optional<StandingAnswer>> find_answer(Database& database, const StandingAnswer& like);
Result<std::vector<StandingAnswer>> list_answers(Database& database);
Status forget_answer(Database& database, const std::string& id, const std::string& by);

}  // namespace paddock::store

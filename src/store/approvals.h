#pragma once

#include <optional>
#include <set>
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
  std::string covers;        // for people; empty in an answer from before format 4
};

struct OpenApproval {
  std::string id;
  std::string sandbox;
  std::string owner;
};

struct ClosedApproval {
  std::string id;
  std::string sandbox;
  std::string owner;
  std::string how;  // what follows "approval ID" in a sentence
};
inline constexpr size_t max_closed_approvals = 1000;

// What an earlier daemon left.
struct LeftApprovals {
  std::vector<OpenApproval> open;
  std::vector<ClosedApproval> closed;  // the oldest first
  std::set<std::string> running;       // sandboxes
};

Status open_approval(Database& database, const std::string& sandbox,
                     const events::ApprovalRequested& request);
Status close_approval(Database& database, const ClosedApproval& closed, const events::Entry& event,
                      const std::optional<StandingAnswer>& standing);
Result<LeftApprovals> list_left_approvals(Database& database);

// By its owner, profile, sandbox and digest. A refusal goes before a grant.
Result<std::optional<StandingAnswer>> find_answer(Database& database, const StandingAnswer& like);
Result<std::vector<StandingAnswer>> list_answers(Database& database);
Status forget_answer(Database& database, const std::string& id, const std::string& by);

}  // namespace paddock::store

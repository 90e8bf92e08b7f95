#pragma once

#include <set>

#include "cli/client.h"
#include "secrets/masker.h"
#include "workspace/apply.h"

// Bringing a copy's files into its project, for `paddock apply` and the dashboard alike. Nothing
// here prints or asks.

namespace paddock::cli {

struct Destination {
  std::string sandbox;
  std::string root;
  std::shared_ptr<const secrets::Masker> masker;
  workspace::IsLeftover is_leftover;
};

// Without a `project`, it is the sandbox's own.
Task<Result<Destination>> find_destination(Client& client, std::string sandbox,
                                           std::string project);

struct DeliveryTerms {
  Strings paths;         // if any, only these
  bool again = false;    // also what the user has changed since it was applied
  bool dry_run = false;  // takes no checkpoint, and so cannot be delivered
};

struct Delivery {
  contract::Offered offered;
  std::vector<workspace::Offer> offers;  // the chosen ones
  workspace::ApplyPlan plan;

  // What deliver() has done, also if it failed.
  bool is_written = false;
  std::set<std::string> left;  // stay as they are, though they were planned
  Strings notices;

  std::vector<contract::ChangedFile> files() const;
};

Task<Result<Delivery>> plan_delivery(Client& client, const Destination& destination,
                                     const DeliveryTerms& terms);

// The user's versions of the conflicts are set aside, so the caller must have asked about those.
Task<Status> deliver(Client& client, const Destination& destination, Delivery& delivery);

}  // namespace paddock::cli

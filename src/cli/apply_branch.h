#pragma once

#include "cli/client.h"
#include "cli/command.h"
#include "secrets/masker.h"

namespace paddock::cli {

struct BranchRequest {
  std::string sandbox;
  std::string project;
  std::string branch;
  bool force = false;
  bool dry_run = false;
  std::shared_ptr<const secrets::Masker> masker;  // may be null
};

// Puts a copy's commits on a branch of the project.
Outcome apply_to_branch(Client& client, const BranchRequest& request);

}  // namespace paddock::cli

#pragma once

#include "cli/client.h"
#include "policy/profile.h"
#include "secrets/masker.h"

namespace paddock::cli {

struct CopySource {
  std::string project;
  std::string git_url;  // if set, this is cloned in place of the project

  StringMap secrets;
  policy::Profile profile;  // what it hides or masks is not even uploaded
};

// What masks a project for its copies, here on the caller's side. Null if the profile masks
// nothing.
std::shared_ptr<const secrets::Masker> masker_of_copies(const policy::Profile& profile,
                                                        const std::string& project);

// Fills a new sandbox's own /workspace. Unpacking and cloning happen in a jail of that sandbox,
// under its rules and limits, so the daemon reads no archive and runs no git.
Task<Status> fill_copy(Client& client, std::string sandbox, const CopySource& source);

}  // namespace paddock::cli

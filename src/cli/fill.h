#pragma once

#include "cli/client.h"

namespace paddock::cli {

struct CopySource {
  std::string project;
  std::string git_url;  // if set, this is cloned in place of the project
  Strings hide;         // patterns that are not even uploaded
  StringMap secrets;
};

// Fills a new sandbox's own /workspace. Unpacking and cloning happen in a jail of that sandbox,
// under its rules and limits, so the daemon reads no archive and runs no git.
Task<Status> fill_copy(Client& client, std::string sandbox, const CopySource& source);

}  // namespace paddock::cli

#pragma once

#include "cli/client.h"
#include "cli/command.h"
#include "cli/profiles.h"

namespace paddock::cli {

struct ProviderOptions {
  ProfileOptions profile;
  std::string model;  // empty: each check's own
};

// Takes a line of the doctor's report: its name, whether all is well, what was found, and the fix.
using Finding = std::function<void(std::string_view, bool, std::string_view, std::string_view)>;

// Tries each provider for which the profiles, or else the agents' presets, find a key. `project` is
// an empty folder.
Outcome examine_providers(Client& client, const ProviderOptions& options, std::string project,
                          Finding report);

}  // namespace paddock::cli

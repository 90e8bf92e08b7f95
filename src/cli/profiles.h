#pragma once

#include "base/state_folder.h"
#include "cli/options.h"
#include "policy/loader.h"

namespace paddock::cli {

// `named`, or else the top of the git work tree around the current folder, or else that folder.
Result<std::string> find_project(const std::string& named);

struct Assembled {
  std::vector<policy::Layer> layers;
  Strings files;
};

// In order: the command's preset, the project's paddock.toml if it is trusted, each -p, --allow.
Result<Assembled> assemble_profile(const Options& options, const std::string& project,
                                   const StateFolder& state);

// The caller's variables that the profile's `env:` sources name.
Result<StringMap> gather_secrets(const std::vector<policy::Layer>& layers, bool for_a_start);

}  // namespace paddock::cli

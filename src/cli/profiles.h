#pragma once

#include "base/state_folder.h"
#include "profiles/loader.h"

namespace paddock::cli {

// `named`, or else the top of the git work tree around the current folder, or else that folder.
Result<std::string> find_project(const std::string& named);

// The flags that add to a profile.
struct ProfileOptions {
  Strings named;  // presets and files
  Strings rules;
  Strings forward;
  Strings env_files;
  Strings variables;  // each NAME or NAME=VALUE
  Strings readable;
  Strings writable;
  Strings arguments;  // of the command, which may choose its provider

  // Whether there is more than one profile's name, which is all that a service takes.
  bool adds_to_a_profile() const;
};

struct Assembled {
  std::vector<policy::Layer> layers;
  Strings files;
};

// In order: the program's preset, the user's own profile.toml, the project's paddock.toml if it is
// trusted, each -p, and the other flags.
Result<Assembled> assemble_profile(const ProfileOptions& options, std::string_view program,
                                   const std::string& project, const StateFolder& state);

// The caller's variables that the profile's `env:` sources name.
Result<StringMap> gather_secrets(const std::vector<policy::Layer>& layers, bool for_a_start);

}  // namespace paddock::cli

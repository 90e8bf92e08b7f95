#pragma once

#include <string>
#include <vector>

#include "policy/profile.h"

// Turns the table [provider] of a profile into layers, and chooses one as the caller's agent would.

namespace paddock::profiles {

// Whom a profile is put together for. A service has none of this, so only its profiles count.
struct Caller {
  StringMap environment;
  std::string home;
  std::string project;  // no settings are read from it
  Strings arguments;    // of the agent's command

  // Whoever runs this process.
  static Caller here(std::string project, Strings arguments = {});
};

// Adds the provider's preset that the caller has chosen, unless the layers settle that. Then each
// provider gets its layers, with values from the profile's [env], or else from the caller. So a
// sandbox keeps the hosts that it began with. `flags` are the variables of -e, which come first.
Status add_providers(std::vector<policy::Layer>& layers, const Caller& caller,
                     const StringMap& flags = {});
// The same without a choice, for layers that are only checked.
Result<policy::Profile> combine_with_providers(std::vector<policy::Layer> layers,
                                               const Caller& caller);

bool has_provider(const std::vector<policy::Layer>& layers);

// Fails if the caller has chosen a provider for the agent, and these finished layers have none.
Status check_provider(const std::vector<policy::Layer>& layers, const Caller& caller);

}  // namespace paddock::profiles

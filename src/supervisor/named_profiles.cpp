#include "supervisor/named_profiles.h"

#include "config/daemon_config.h"
#include "policy/presets.h"
#include "profiles/loader.h"
#include "profiles/providers.h"

namespace paddock::supervisor {
namespace {

bool is_stock_name(std::string_view name) {
  return name == "base" || name == "code-interpreter-v1";
}

Result<std::vector<policy::Layer>> layers_of_preset(const std::string& name) {
  profiles::Loader loader(home_folder());
  TRY(loader.add(name));
  std::vector<policy::Layer> layers = loader.layers();
  TRY(profiles::add_providers(layers, {}));
  return layers;
}

}  // namespace

Task<Result<bool>> resolve_profile_name(const Facilities& facilities, std::string owner,
                                        contract::Creation& request) {
  const config::DaemonConfig& config = facilities.config;
  const std::string name = request.profile_name;
  if (config.is_service()) {
    if (is_stock_name(name) && !config.granted(owner, name)) {
      request.profile_name.clear();
      request.narrow.no_network = true;
    }
    co_return true;
  }
  const bool brings_none = request.profile.empty();
  request.profile_name.clear();
  std::vector<policy::Layer>& layers = request.profile;
  if (const auto found = config.profiles.find(name); found != config.profiles.end()) {
    layers.insert(layers.begin(), found->second.begin(), found->second.end());
    co_return brings_none;
  }
  if (name.empty() || is_stock_name(name)) co_return brings_none;
  if (!policy::is_preset(name)) {
    co_return fail(Fault::NotFound,
                   "no profile is called \"{}\"; add it to [profiles] in daemon.toml, or name a "
                   "preset or \"base\"",
                   printable(shorten(name, 80)));
  }
  const auto load = [&] { return layers_of_preset(name); };
  CO_ASSIGN(const auto preset, co_await facilities.workers.run(load));
  layers.insert(layers.begin(), preset.begin(), preset.end());
  co_return false;
}

}  // namespace paddock::supervisor

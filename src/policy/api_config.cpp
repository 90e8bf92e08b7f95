#include "policy/api_config.h"

#include "policy/daemon_config.h"

namespace paddock::policy {

void read_api_config(TomlTable& /*root*/, DaemonConfig& /*config*/) {}

}  // namespace paddock::policy

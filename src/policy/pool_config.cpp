#include "policy/pool_config.h"

#include "policy/daemon_config.h"

namespace paddock::policy {

void read_pool_config(TomlTable& /*root*/, DaemonConfig& /*config*/) {}

}  // namespace paddock::policy

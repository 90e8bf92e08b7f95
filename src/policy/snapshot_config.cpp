#include "policy/snapshot_config.h"

#include "policy/daemon_config.h"

namespace paddock::policy {

void read_snapshot_config(TomlTable& /*root*/, DaemonConfig& /*config*/) {}

}  // namespace paddock::policy

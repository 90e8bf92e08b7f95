#include "policy/storage_config.h"

#include "policy/daemon_config.h"

namespace paddock::policy {

void read_storage_config(TomlTable& /*root*/, DaemonConfig& /*config*/) {}

}  // namespace paddock::policy

#include "policy/audit_config.h"

#include "policy/daemon_config.h"

namespace paddock::policy {

void read_audit_config(TomlTable& /*root*/, DaemonConfig& /*config*/) {}

}  // namespace paddock::policy

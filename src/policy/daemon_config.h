#pragma once

#include <optional>

#include "policy/profile.h"

namespace paddock::policy {

struct DaemonConfig {
  // How long to stay with no jail and no client. Without it, a daemon started on demand stays for
  // five minutes and one started by hand for ever.
  std::optional<Duration> idle_exit;
};

// A daemon's configuration is told from a profile by its [daemon] table.
bool is_daemon_config(const Layer& file);
Result<DaemonConfig> parse_daemon_config(const Layer& file);

}  // namespace paddock::policy

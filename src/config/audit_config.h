#pragma once

#include <optional>
#include <string>

#include "base/units.h"

namespace paddock::policy {
class TomlTable;
}

namespace paddock::config {

struct DaemonConfig;

// Where heads and events go. An empty place is not used.
struct AuditSinks {
  std::string heads;  // empty: in the state folder
  std::string file;
  std::string journald;  // its socket
  std::string collector;
  std::string collector_token_file;

  bool operator==(const AuditSinks&) const = default;
};

// The table [audit].
struct AuditConfig {
  std::optional<Duration> keep;   // of payloads; unset: for ever
  std::int64_t max_output = mib;  // of each jail
  bool whole_arguments = false;   // of tool calls
  Duration head_interval = 30s;
  AuditSinks sinks;
};

// From the root of the daemon's configuration, after its other tables.
void read_audit_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config

#pragma once

namespace paddock::policy {

class TomlTable;
struct DaemonConfig;

struct PoolConfig {};

// From the root of the daemon's configuration, after its other tables.
void read_pool_config(TomlTable& root, DaemonConfig& config);

}  // namespace paddock::policy

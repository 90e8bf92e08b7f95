#pragma once

namespace paddock::policy {

class TomlTable;
struct DaemonConfig;

struct StorageConfig {};

// From the root of the daemon's configuration, after its other tables.
void read_storage_config(TomlTable& root, DaemonConfig& config);

}  // namespace paddock::policy

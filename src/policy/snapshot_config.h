#pragma once

namespace paddock::policy {

class TomlTable;
struct DaemonConfig;

struct SnapshotConfig {};

// From the root of the daemon's configuration, after its other tables.
void read_snapshot_config(TomlTable& root, DaemonConfig& config);

}  // namespace paddock::policy

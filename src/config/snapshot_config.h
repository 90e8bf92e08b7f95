#pragma once

#include "policy/profile.h"

namespace paddock::policy {
class TomlTable;
}

namespace paddock::config {

// One [snapshots.NAME].
struct Snapshot {
  std::string from;  // a tarball or an OCI image layout; empty for the host's system
  std::string tag;
  std::string setup;
  std::vector<policy::Layer> profile;
  bool root = false;
  std::optional<Duration> every;

  // Equal for definitions that build the same.
  std::string fingerprint() const;
};

using SnapshotConfig = std::map<std::string, Snapshot>;

// From the root of a configuration that lies in `folder`.
void read_snapshot_config(policy::TomlTable& root, const std::string& folder,
                          SnapshotConfig& snapshots);

}  // namespace paddock::config

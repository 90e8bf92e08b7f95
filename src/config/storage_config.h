#pragma once

#include <string>

#include "policy/credential.h"
#include "policy/url.h"

namespace paddock::policy {
class TomlTable;
}

namespace paddock::config {

struct DaemonConfig;

// The table [storage]. Buckets are addressed by path.
struct StorageConfig {
  std::string bucket;  // empty: there is no storage
  std::string prefix;  // empty, or with a final slash
  std::string region = "us-east-1";
  policy::Url endpoint;
  policy::Source keys;  // systemd's or a command; none: they are in the state folder
};

// From the root of the daemon's configuration, after its other tables.
void read_storage_config(policy::TomlTable& root, DaemonConfig& config);

bool is_bucket_name(std::string_view name);
// Whether every server takes the key as it stands, and none for a path that leads elsewhere.
bool is_plain_key(std::string_view key);

}  // namespace paddock::config

#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/text.h"
#include "policy/endpoint.h"

namespace paddock::policy {
class TomlTable;
}

namespace paddock::config {

struct DaemonConfig;

// One [tokens.NAME].
struct ApiToken {
  std::string sha256;  // in hex
  std::string caller;  // in a service, for whom it acts
  Strings scopes;
  Strings sandboxes;  // globs over names; none: all
};

struct ApiConfig {
  std::optional<policy::Endpoint> listen;
  std::string certificate;
  std::string key;
  std::map<std::string, ApiToken> tokens;
};

// From the root of the daemon's configuration, after its other tables.
void read_api_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config

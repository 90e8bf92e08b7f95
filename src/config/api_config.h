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

// A TCP port on which tokens are shown.
struct Listener {
  std::optional<policy::Endpoint> listen;
  std::string certificate;  // empty: plain HTTP
  std::string key;
};

bool is_on_loopback(const policy::Endpoint& endpoint);

// What a listener that names no certificate speaks.
enum class PlainHttp : std::uint8_t { Never, OnLoopback, OrOwnCertificate };
void read_listener(policy::TomlTable& table, PlainHttp plain, Listener& listener);

struct ApiConfig : Listener {
  std::map<std::string, ApiToken> tokens;
};

// From the root of the daemon's configuration, after its other tables.
void read_api_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config

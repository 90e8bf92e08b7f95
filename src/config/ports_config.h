#pragma once

#include "config/api_config.h"

namespace paddock::config {

// The table [ports]: the proxy through which the sandboxes' servers are reached.
// Without a certificate, the daemon's own authority signs for its names.
struct PortsConfig : Listener {
  // Each port of each sandbox has a name beneath this one. Its port is the one that clients dial.
  policy::Endpoint domain{"localhost", 0};

  // Whether it answers without TLS too, which it does only on loopback.
  bool takes_plain_http() const;
  // Of the URLs that are handed out.
  std::string_view scheme() const;
  // The domain as a URL has it.
  std::string authority() const;
};

// From the root of the daemon's configuration, after its other tables.
void read_ports_config(policy::TomlTable& root, DaemonConfig& config);

}  // namespace paddock::config

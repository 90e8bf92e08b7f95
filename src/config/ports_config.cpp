#include "config/ports_config.h"

#include "base/address.h"
#include "config/daemon_config.h"
#include "policy/toml_reader.h"

namespace paddock::config {
namespace {

void read_ports_table(policy::TomlTable& table, PortsConfig& ports) {
  read_listener(table, PlainHttp::OrOwnCertificate, ports);
  if (ports.listen) ports.domain.port = ports.listen->port;
  table.string("domain", [&](const std::string& text) -> Status {
    ASSIGN(ports.domain, policy::parse_endpoint(text, ports.domain.port));
    if (!Address::parse(ports.domain.host)) return done;
    return fail(R"(write a name, like "pages.example.net"; each port gets a name beneath it)");
  });
  if (!table.has("listen")) table.problem("listen", "is missing");
}

}  // namespace

bool PortsConfig::takes_plain_http() const {
  return listen && is_on_loopback(*listen);
}

// Browsers give names under localhost the rights of https.
std::string_view PortsConfig::scheme() const {
  const bool is_local = domain.host == "localhost" || domain.host.ends_with(".localhost");
  return is_local && takes_plain_http() && certificate.empty() ? "http" : "https";
}

std::string PortsConfig::authority() const {
  if (domain.port == 443 && scheme() == "https") return domain.host;
  return fmt::format("{}:{}", domain.host, domain.port);
}

void read_ports_config(policy::TomlTable& root, DaemonConfig& config) {
  if (root.has("ports")) {
    root.table("ports", [&](policy::TomlTable& table) { read_ports_table(table, config.ports); });
    return;
  }
  // An E2B application on the same machine expects its ports to work with no further set-up.
  const std::optional<policy::Endpoint>& e2b = config.e2b.listen;
  if (!e2b || !is_on_loopback(*e2b) || e2b->port == UINT16_MAX) return;
  config.ports.domain.port = e2b->port + 1;
  config.ports.listen = policy::Endpoint{e2b->host, config.ports.domain.port};
}

}  // namespace paddock::config

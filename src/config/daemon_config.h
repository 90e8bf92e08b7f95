#pragma once

#include <map>
#include <memory>
#include <optional>

#include "config/api_config.h"
#include "config/audit_config.h"
#include "config/e2b_config.h"
#include "config/ports_config.h"
#include "config/snapshot_config.h"
#include "config/storage_config.h"
#include "config/trigger_config.h"
#include "config/upstream_proxy.h"
#include "policy/price_list.h"
#include "policy/profile.h"

namespace paddock::config {

// What one caller's sandboxes may spend together on a UTC day.
struct DailyCaps {
  std::optional<std::int64_t> tokens;
  std::optional<double> cost_usd;
};

// Somebody who may use a service.
struct Caller {
  std::optional<std::uint32_t> uid;
  std::string token_sha256;         // in hex
  Strings profiles;                 // the first is the default
  std::set<std::uint16_t> publish;  // the host's ports that it may take
  std::optional<std::int64_t> max_sandboxes;
  std::optional<std::int64_t> max_running;
  std::optional<std::int64_t> max_disk;
  bool is_operator = false;
  DailyCaps daily;
  Strings approves;  // the callers for whom it may grant approvals; "*" is all the others
};

// The table [approvals].
struct Announcements {
  Strings command;
  std::string webhook;
  std::string webhook_secret_file;
};

struct DaemonConfig {
  std::string sha256;  // of its file, in hex
  // How long to stay with no jail and no client. Without it, a daemon started on demand stays for
  // five minutes and one started by hand for ever.
  std::optional<Duration> idle_exit;
  std::optional<Duration> keep_history;  // after a stopped sandbox's last turn; unset: for ever
  std::string launcher;                  // the socket of a service's launcher
  std::string socket;
  std::optional<policy::Endpoint> metrics;
  std::optional<std::string> proxy;  // unset: as the environment says; empty: none
  Strings no_proxy;
  Strings extra_cas;
  DailyCaps daily;  // for each caller that has none of its own
  policy::Prices prices;
  // The shipped list with the catalogue that the configuration names; null without one.
  std::shared_ptr<const policy::PriceList> price_list;
  std::map<std::string, std::vector<policy::Layer>> profiles;
  std::map<std::string, Caller> callers;
  Announcements announcements;
  AuditConfig audit;
  ApiConfig api;
  E2bConfig e2b;
  StorageConfig storage;
  PortsConfig ports;
  SnapshotConfig snapshots;
  TriggerConfig triggers;
  std::map<std::string, std::int64_t> pool;  // how many jails to keep ready, by profile

  bool is_service() const { return !launcher.empty(); }

  // The proxy of the configuration, or else of the usual variables.
  Result<std::optional<UpstreamProxy>> upstream_proxy(const StringMap& environment) const;

  DailyCaps daily_caps_of(const std::string& caller) const;
  std::optional<std::int64_t> max_disk_of(const std::string& caller) const;
  bool is_operator(const std::string& caller) const;

  // The layers of the profile, if the caller has been granted it.
  Result<std::vector<policy::Layer>> granted(const std::string& caller,
                                             const std::string& name) const;
};

// A daemon's configuration is told from a profile by the tables that only it can have.
bool is_daemon_config(const policy::Layer& file);

// Also reads and checks the profiles that it names. The layer's name is the file's path.
Result<DaemonConfig> parse_daemon_config(const policy::Layer& file);

}  // namespace paddock::config

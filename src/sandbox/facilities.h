#pragma once

#include "base/async.h"
#include "base/state_folder.h"

namespace paddock::config {
struct DaemonConfig;
}

namespace paddock::approvals {
class Approvals;
}

namespace paddock::checkpoints {
class Checkpoints;
}

namespace paddock::egress {
class TokenBroker;
}

namespace paddock::http {
class Authority;
class Client;
class Dialer;
class Resolver;
class Upstream;
}  // namespace paddock::http

namespace paddock::jail {
class Launcher;
}

namespace paddock::llmproxy {
class Ledger;
}

namespace paddock::s3 {
class StorageKeys;
}

namespace paddock::store {
class DaemonTimeline;
class Store;
}  // namespace paddock::store

namespace paddock {

class Bases;
class KeptSecrets;

// What all sandboxes share. It lasts as long as the daemon.
struct Facilities {
  Loop& loop;
  Workers& workers;  // for the disk, where one job may take minutes
  Workers& readers;  // for what jails send and get, which must not wait for those
  const StateFolder& state;
  store::Store& store;
  store::DaemonTimeline& trail;
  http::Authority& authority;
  http::Resolver& resolver;
  http::Dialer& dialer;
  http::Upstream& upstream;
  egress::TokenBroker& tokens;
  llmproxy::Ledger& ledger;
  jail::Launcher& launcher;
  http::Client& client;
  approvals::Approvals& approvals;
  checkpoints::Checkpoints& checkpoints;
  Bases& bases;
  KeptSecrets& kept;
  s3::StorageKeys& storage_keys;
  const config::DaemonConfig& config;  // replaced by a reload, so for the loop's thread alone
};

}  // namespace paddock

#pragma once

#include "base/async.h"
#include "base/state_folder.h"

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

namespace paddock::policy {
struct DaemonConfig;
}

namespace paddock::store {
class Store;
}

namespace paddock::supervisor {

class Approvals;
class Bases;
class Checkpoints;

// What all sandboxes share. It lasts as long as the daemon.
struct Services {
  Loop& loop;
  Workers& workers;  // for the disk, where one job may take minutes
  Workers& readers;  // for what jails send and get, which must not wait for those
  const StateFolder& state;
  store::Store& store;
  http::Authority& authority;
  http::Resolver& resolver;
  http::Dialer& dialer;
  http::Upstream& upstream;
  egress::TokenBroker& tokens;
  llmproxy::Ledger& ledger;
  jail::Launcher& launcher;
  http::Client& client;
  Approvals& approvals;
  Checkpoints& checkpoints;
  Bases& bases;
  const policy::DaemonConfig& config;  // replaced by a reload, so for the loop's thread alone
};

}  // namespace paddock::supervisor

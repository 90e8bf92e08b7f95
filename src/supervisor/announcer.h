#pragma once

#include <functional>

#include "http/client.h"
#include "policy/daemon_config.h"
#include "supervisor/approvals.h"

namespace paddock::supervisor {

// Tells the configuration's command and webhook of each new approval. An announcement that fails is
// logged, and the approval goes on waiting.
class Announcer {
 public:
  Announcer(Loop& loop, Workers& workers, http::Client& client, const policy::DaemonConfig& config)
      : loop_(loop), workers_(workers), client_(client), config_(config) {}

  using IsOpen = std::function<bool()>;
  void announce(const Approval& approval, const IsOpen& is_open);

 private:
  // Commands may wait for a person, so they must not take the webhook's places.
  struct Lane {
    std::string setting;
    size_t under_way = 0;
    Signal room;
  };
  static Task<> deliver(Lane& lane, IsOpen is_open, Task<Status> attempt);
  Task<Status> post(policy::Announcements settings, std::string id, std::string body);

  Loop& loop_;
  Workers& workers_;
  http::Client& client_;
  const policy::DaemonConfig& config_;
  Lane commands_{"approvals.command"};
  Lane webhooks_{"approvals.webhook"};
};

}  // namespace paddock::supervisor

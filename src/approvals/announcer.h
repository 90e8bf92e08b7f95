#pragma once

#include <functional>

#include "approvals/approvals.h"
#include "config/daemon_config.h"
#include "http/client.h"

namespace paddock::approvals {

// Tells the configuration's command and webhook of each new approval. An announcement that fails is
// logged, and the approval goes on waiting.
class Announcer {
 public:
  Announcer(Loop& loop, Workers& workers, http::Client& client, const config::DaemonConfig& config)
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
  Task<Status> post(config::Announcements settings, std::string id, std::string body);

  Loop& loop_;
  Workers& workers_;
  http::Client& client_;
  const config::DaemonConfig& config_;
  Lane commands_{"approvals.command"};
  Lane webhooks_{"approvals.webhook"};
};

}  // namespace paddock::approvals

#pragma once

#include <deque>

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

  void announce(const Approval& approval);

 private:
  Task<> deliver(std::string what, Task<Status> attempt);
  Task<Status> post(policy::Announcements settings, std::string id, std::string body);

  Loop& loop_;
  Workers& workers_;
  http::Client& client_;
  const policy::DaemonConfig& config_;
  size_t under_way_ = 0;
  Signal room_;
};

}  // namespace paddock::supervisor

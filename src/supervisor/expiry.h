#pragma once

#include "supervisor/supervisor.h"

namespace paddock::supervisor {

// Deletes the sandboxes whose limits.ttl has passed, and those that were to go at their end or
// were never filled. One that is to be synced stays until that is done.
class Expiry {
 public:
  Expiry(const Facilities& facilities, Registry& registry, Supervisor& supervisor, Doorbell& news)
      : facilities_(facilities), registry_(registry), supervisor_(supervisor), news_(news) {}

  // Ends after a first round, and goes on in the background.
  Task<> start();

 private:
  // Both return the time until the next one is due.
  Task<Result<Duration>> expire_all();
  Task<Result<Duration>> expire(EntryPtr entry);
  Task<Duration> erase_once_synced(EntryPtr entry, std::string why);
  Task<> keep_expiring(Duration pause);

  const Facilities& facilities_;
  Registry& registry_;
  Supervisor& supervisor_;
  Doorbell& news_;
};

}  // namespace paddock::supervisor

#pragma once

#include <set>

#include "supervisor/supervisor.h"

namespace paddock::supervisor {

// The time at which a lifetime that begins now ends.
Result<store::MaybeNumber> deadline_after(store::MaybeNumber lifetime_ms);

// Removes or stops each sandbox when its deadline comes, whether it runs then or not.
class Deadlines {
 public:
  Deadlines(const Facilities& facilities, Registry& registry, Supervisor& supervisor)
      : facilities_(facilities), registry_(registry), supervisor_(supervisor) {}

  void start();
  // For a sandbox that has just been stored.
  void note(store::MaybeNumber deadline);
  // Without a lifetime, it has no deadline. This waits for one that is being acted on.
  Task<Status> move(EntryPtr entry, store::MaybeNumber lifetime_ms, std::string by);

 private:
  Task<> keep_watching();
  Task<> see_to(std::string id);
  Task<Status> end_if_due(std::string id);

  const Facilities& facilities_;
  Registry& registry_;
  Supervisor& supervisor_;
  Doorbell news_;
  std::int64_t next_look_ = INT64_MAX;
  std::set<std::string> under_way_;
};

}  // namespace paddock::supervisor

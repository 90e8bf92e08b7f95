#pragma once

#include "supervisor/starter.h"

namespace paddock::supervisor {

// Picks up what an earlier daemon left: its running jails, and removals that it still owed.
class Takeover {
 public:
  Takeover(const Facilities& facilities, Registry& registry, Starter& starter,
           Supervisor& supervisor)
      : facilities_(facilities), registry_(registry), starter_(starter), supervisor_(supervisor) {}

  // Before any client is served. A jail that cannot be taken over is Stranded, and tried again.
  Task<Status> run();

 private:
  Task<Status> take_over(EntryPtr entry);
  Task<Status> adopt(EntryPtr entry);
  Task<> keep_trying(EntryPtr entry);

  const Facilities& facilities_;
  Registry& registry_;
  Starter& starter_;
  Supervisor& supervisor_;
};

}  // namespace paddock::supervisor

#pragma once

#include "base/doorbell.h"
#include "contract/events/jail.h"
#include "supervisor/pool.h"
#include "supervisor/registry.h"

namespace paddock::session {
class Witness;
}

namespace paddock::supervisor {

// The ends of things: it sees each jail through to its end, and stops and removes sandboxes.
class Supervisor {
 public:
  // Given a sandbox that goes with its jail, once that has had its last checkpoint.
  using LastChance = std::function<Task<>(Record)>;

  // `ttl_news` is rung when a sandbox with limits.ttl has stopped.
  Supervisor(const Facilities& facilities, Registry& registry, Pool& pool, Doorbell& ttl_news,
             LastChance last_chance)
      : facilities_(facilities),
        registry_(registry),
        pool_(pool),
        ttl_news_(ttl_news),
        last_chance_(std::move(last_chance)) {}

  // Makes a sandbox that is Starting a Running one, and records the jail's end when it comes.
  void supervise(const EntryPtr& entry, std::shared_ptr<session::Session> session);
  // Records the end of a jail that had no session when it went. The sandbox is Starting.
  Task<Status> bury(EntryPtr entry);

  // When this returns, the sandbox has no jail, and no command wakes it.
  Task<Status> stop(EntryPtr entry, Duration grace);
  // The same for a sandbox that has a jail, and without its lock.
  static Task<> end_jail(EntryPtr entry, Duration grace);
  Task<Status> remove(EntryPtr entry, bool force);
  // For a caller who has the sandbox to itself, and knows that nothing runs there.
  Task<Status> erase(EntryPtr entry);

 private:
  Task<> see_through(EntryPtr entry);
  Task<> take_last_checkpoint(Sandbox sandbox, session::Witness* witness);
  Task<Status> end_stranded(EntryPtr entry);
  Task<Status> record_end(Entry& entry, events::JailEnded details, bool has_ttl);
  Task<Status> remove_companions(Record record);

  const Facilities& facilities_;
  Registry& registry_;
  Pool& pool_;
  Doorbell& ttl_news_;
  LastChance last_chance_;
};

}  // namespace paddock::supervisor

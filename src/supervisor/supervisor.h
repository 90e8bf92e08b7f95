#pragma once

#include "base/doorbell.h"
#include "contract/events/jail.h"
#include "supervisor/factory.h"
#include "supervisor/pool.h"
#include "supervisor/registry.h"

namespace paddock::supervisor {

// The ends of things: it sees each jail through to its end, and stops and removes sandboxes.
class Supervisor {
 public:
  // Brings a synced sandbox's copy in object storage up to date.
  using Flush = std::function<Task<Status>(std::string id)>;

  // `ttl_news` is rung when a sandbox has stopped that is to be deleted later.
  Supervisor(const Facilities& facilities, Registry& registry, Pool& pool, Factory& factory,
             Doorbell& ttl_news, Flush flush)
      : facilities_(facilities),
        registry_(registry),
        pool_(pool),
        factory_(factory),
        ttl_news_(ttl_news),
        flush_(std::move(flush)) {}

  // Makes a sandbox that is Starting a Running one, and records the jail's end when it comes.
  void supervise(const EntryPtr& entry, std::shared_ptr<session::Session> session);
  // Records the end of a jail that had no session when it went. The sandbox is Starting.
  Task<Status> bury(EntryPtr entry);

  // When this returns, the sandbox has no jail, and no command wakes it.
  Task<Status> stop(EntryPtr entry, Duration grace);
  // The same for a sandbox that has a jail, and without its lock.
  static Task<> end_jail(EntryPtr entry, Duration grace);
  // Freezes its jail if it is to keep its memory and can, and else stops it.
  Task<Status> pause(EntryPtr entry, bool keeps_memory);
  // Kills the jail that a sandbox has or is getting, if its caller or its grant is gone. It does
  // not wait for the end, and the sandbox is kept.
  void enforce_grant(const EntryPtr& entry);
  Task<Status> remove(EntryPtr entry, bool force);
  // Removes a sandbox that has done its job, or leaves that to Expiry if it is yet to be synced.
  Task<Status> discard(EntryPtr entry);
  // Fails for a sandbox that is to be synced, and whose last state is not in object storage.
  Task<Status> check_synced(Record record);
  // For a caller who has the sandbox to itself, and knows that nothing runs there.
  Task<Status> erase(EntryPtr entry);

 private:
  Task<> see_through(EntryPtr entry);
  Task<Status> sync_last_state(Sandbox sandbox);
  Task<Status> end_stranded(EntryPtr entry);
  Task<> enforce_grant_once_started(EntryPtr entry);
  Task<> end_stranded_quietly(EntryPtr entry);
  Task<Status> record_end(Entry& entry, events::JailEnded details, bool has_ttl);
  Task<Status> remove_companions(Record record);

  const Facilities& facilities_;
  Registry& registry_;
  Pool& pool_;
  Factory& factory_;
  Doorbell& ttl_news_;
  Flush flush_;
};

}  // namespace paddock::supervisor

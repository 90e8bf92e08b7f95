#pragma once

#include "supervisor/lifecycle.h"

namespace paddock::server {

// Notices that the state folder, or a part of it, is deleted or moved under the daemon, and ends
// the jails that no later daemon could find.
class StateWatch {
 public:
  StateWatch(const Facilities& facilities, supervisor::Lifecycle& lifecycle);

  // From now on, ends a jail whose sandbox's folder goes.
  void start();

  // With the database goes all knowledge of the jails.
  bool has_lost_database() const;
  // Without the lock, a second daemon can start.
  bool has_lost_lock() const;
  // Tells their viewers why, and returns when they have ended, or after some seconds.
  Task<> end_all_jails();

 private:
  Task<> follow_sandboxes(Fd events);
  void end_jail(const supervisor::EntryPtr& entry, supervisor::Loss loss);
  Task<> stop_quietly(supervisor::EntryPtr entry);

  const Facilities& facilities_;
  supervisor::Lifecycle& lifecycle_;
  std::string database_;  // identities
  std::string lock_;
};

}  // namespace paddock::server

#pragma once

#include <map>

#include "supervisor/starter.h"

namespace paddock::supervisor {

// A jail in which a sandbox's files can be worked on.
struct Workplace {
  std::shared_ptr<session::Session> session;
  // The rest is of a visit, which lasts while somebody has this.
  std::shared_ptr<Cleanup> stay;
  Strings fleeting;      // the mount points whose content ends with it
  bool is_full = false;  // limits.disk is used up
};

// A visit is a jail for the files of a stopped sandbox, with the mounts, masks and guard of a run.
// It is no run: it has no network, no secret and no checkpoint, and the sandbox stays stopped.
// Requests that come together share one, which holds the sandbox's lock.
class Visits {
 public:
  Visits(const Facilities& facilities, Starter& starter)
      : facilities_(facilities), starter_(starter) {}

  // The sandbox's own jail, if it has one or sleeps; otherwise a visit.
  Task<Result<Workplace>> enter(EntryPtr entry);

 private:
  struct Visit;

  Task<> conduct(EntryPtr entry, std::shared_ptr<Visit> visit);
  Task<Result<Workplace>> open(EntryPtr entry, BasePtr& base);
  Task<> end_when_done(EntryPtr entry, std::shared_ptr<Visit> visit);
  void close(const Entry& entry, const Visit& visit);

  const Facilities& facilities_;
  Starter& starter_;
  std::map<std::string, std::shared_ptr<Visit>> open_;  // by the sandbox's id
};

}  // namespace paddock::supervisor

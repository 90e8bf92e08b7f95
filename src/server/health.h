#pragma once

#include <list>

#include "api/check.h"
#include "audit/audit.h"
#include "server/probe.h"
#include "triggers/triggers.h"

namespace paddock::server {

// Of the file system that has the state folder.
struct DiskFigures {
  std::int64_t size = 0;  // 0 if it does not count its blocks
  std::int64_t free = 0;
  std::int64_t database = 0;
};

// Whether the things that the daemon depends on work. They are looked at only when somebody asks.
class Health {
 public:
  Health(const Facilities& facilities, const audit::Audit& audit, triggers::Triggers& triggers);

  // Ends within Probe::patience.
  Task<api::Checks> check();
  // As of the latest check.
  const DiskFigures& disk() const { return disk_; }

 private:
  struct Part {
    std::string name;
    bool is_vital;
    Probe probe;
  };

  Task<Status> look_at_launcher() const;
  Task<Status> look_at_database() const;
  Task<Status> look_at_slack() const;
  Task<Status> look_at_disk();

  const Facilities& facilities_;
  const audit::Audit& audit_;
  triggers::Triggers& triggers_;
  std::list<Part> parts_;
  DiskFigures disk_;
};

}  // namespace paddock::server

#pragma once

#include "supervisor/lifecycle.h"
#include "triggers/errand.h"

namespace paddock::triggers {

// The sandbox of one job's lane.
class Workplace {
 public:
  Workplace(const Errand& errand, supervisor::Lifecycle& lifecycle)
      : facilities_(errand.facilities), errand_(errand), lifecycle_(lifecycle) {}

  // Finds the sandbox, or makes it and clones its trigger's repository. True if it is new.
  Task<Result<bool>> open();
  Task<Status> start_agent();
  // Deletes the sandbox, if there is one.
  Task<Status> clear();

  // These two are empty until it is open.
  const supervisor::EntryPtr& entry() const { return entry_; }
  const std::string& id() const { return id_; }

 private:
  Task<Status> create();
  Task<Status> clone(std::string url);
  Task<Status> furnish();

  const Facilities& facilities_;
  const Errand& errand_;
  supervisor::Lifecycle& lifecycle_;
  supervisor::EntryPtr entry_;
  std::string id_;
};

}  // namespace paddock::triggers

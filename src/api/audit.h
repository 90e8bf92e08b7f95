#pragma once

#include <memory>
#include <vector>

#include "policy/audit_config.h"
#include "supervisor/services.h"

namespace paddock::api {

// The daemon's standing work on the timeline: signing heads, and shipping events.
class Audit {
 public:
  explicit Audit(const supervisor::Services& services) : services_(services) {}

  // Before any client is served. A failure stops the daemon.
  Task<Status> start();
  // Takes up the sinks of a configuration that has been reloaded.
  Task<Status> reconfigure();
  // Whether a sink lacks events, so that an idle daemon should stay.
  bool is_behind() const;
  // As the daemon stops.
  Task<> finish();

 private:
  class Shipper;

  const supervisor::Services& services_;
  policy::AuditSinks settings_;
  std::vector<std::shared_ptr<Shipper>> shippers_;
};

}  // namespace paddock::api

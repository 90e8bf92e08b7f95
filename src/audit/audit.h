#pragma once

#include <memory>
#include <vector>

#include "base/text.h"
#include "config/audit_config.h"
#include "sandbox/facilities.h"

namespace paddock::audit {

// The daemon's standing work on the timeline: signing heads, and shipping events.
class Audit {
 public:
  explicit Audit(const Facilities& facilities) : facilities_(facilities) {}

  // Before any client is served. A failure stops the daemon.
  Task<Status> start();
  // Takes up the sinks of a configuration that has been reloaded.
  Task<Status> reconfigure();
  // Whether a sink lacks events, so that an idle daemon should stay.
  bool is_behind() const;
  // Why the sinks that fail do, each with its key in [audit].
  Strings troubles() const;
  // As the daemon stops.
  Task<> finish();

 private:
  class Shipper;

  const Facilities& facilities_;
  config::AuditSinks settings_;
  std::vector<std::shared_ptr<Shipper>> shippers_;
};

}  // namespace paddock::audit

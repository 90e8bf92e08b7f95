#pragma once

#include "supervisor/services.h"

namespace paddock::api {

// The daemon's standing work on the timeline: signing heads, and shipping events.
class Audit {
 public:
  explicit Audit(const supervisor::Services& /*services*/) {}

  // Before any client is served. A failure stops the daemon.
  Task<Status> start() { co_return done; }
  // As the daemon stops.
  Task<> finish() { co_return; }
};

}  // namespace paddock::api

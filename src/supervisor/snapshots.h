#pragma once

#include "supervisor/services.h"

namespace paddock::supervisor {

class Supervisor;

// It is made before the services are, and lasts as long as the daemon.
class Snapshots {
 public:
  // Once running jails have been taken over, before any client is served.
  void start(const Services& /*services*/, Supervisor& /*supervisor*/) {}
  // Whether an idle daemon must stay for it.
  bool is_busy() const { return false; }
};

}  // namespace paddock::supervisor

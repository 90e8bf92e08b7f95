#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/result.h"

namespace paddock::e2e {

// Where one test runs: PID, mount and network namespaces with no route out, and a scratch folder.
struct World {
  std::string scratch;
  bool has_cgroups = false;  // v1, as root; scripts/test-vm covers v2
  uid_t uid = 0;             // of the test's user
  gid_t gid = 0;
};

// Makes a world, runs `inside` as its PID 1 with the privileges to furnish it, and ends all that
// is left there. Then `afterwards` may read the scratch folder, before it is removed.
Status visit_world(bool as_root, const std::function<Status(const World&)>& inside,
                   const std::function<void(const World&)>& afterwards);

// Waits for one child, and reaps any orphans meanwhile. A signal gives 128 and its number.
Result<int> wait_for(pid_t child);

}  // namespace paddock::e2e

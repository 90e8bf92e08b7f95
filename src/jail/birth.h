#pragma once

#include <vector>

#include "base/fd.h"
#include "jail/cgroups.h"

// Moving another process into a cgroup waits some 10 ms for a lock over the whole kernel. So a
// jail's init is born in its v2 cgroup, and moves itself into those of v1, which takes no such
// lock.

namespace paddock::jail {

class Birth {
 public:
  static Result<Birth> prepare(const JailGroup& group);

  // As fork(), into new namespaces.
  Result<pid_t> fork();
  // In the child, before anything else.
  Status join_groups();

 private:
  Fd folder_;              // v2
  std::vector<Fd> tasks_;  // v1
};

}  // namespace paddock::jail

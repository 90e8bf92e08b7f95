#pragma once

#include "base/text.h"
#include "sandbox/facilities.h"

namespace paddock::snapshots {

// Work of the daemon's own on files that it does not trust, by the host's programs, in a jail that
// has no network.
struct ToolJob {
  std::string folder;  // which the script starts in, as /build, and may change
  std::string script;  // for sh
  Strings arguments;   // from $0 on
  Strings readable;    // real paths of the host's
  StringMap shown;     // folders of the daemon's that it can read: target -> source
  bool superuser = false;
  Strings harmless;  // a failure counts for nothing if each line that it prints holds one of these
};

Task<Status> run_tool(const Facilities& facilities, ToolJob job);

}  // namespace paddock::snapshots

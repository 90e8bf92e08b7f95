#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace paddock::jail {

// The system call filter, compiled once in the launcher and installed by each jail.
class SyscallFilter {
 public:
  static Result<SyscallFilter> compile();
  // A superuser may set the setuid bits that packages come with. Its tree loses them afterwards.
  Status install(bool superuser) const;

 private:
  std::vector<std::string> programs_;  // classic BPF
  std::string for_superuser_;          // in place of the last
};

}  // namespace paddock::jail

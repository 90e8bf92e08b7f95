#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace paddock::jail {

// The system call filter, compiled once in the launcher and installed by each jail.
class SyscallFilter {
 public:
  static Result<SyscallFilter> compile();
  Status install() const;

 private:
  std::vector<std::string> programs_;  // classic BPF
};

}  // namespace paddock::jail

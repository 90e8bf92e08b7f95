#pragma once

#include "session/init_channel.h"

namespace paddock::session {

// Holds a jail's processes still: with its cgroup, or where it has none, with signals from init.
class Freezer {
 public:
  explicit Freezer(InitChannel& init) : init_(init) {}

  // The jail goes on when the last of these is destroyed. The freezer must outlive them.
  Cleanup hold();
  // A process stops only when it leaves its system call, such as a long write. This waits for
  // that, but not for one that is stuck.
  Task<> wait_until_still();

 private:
  Task<bool> is_still();
  Task<> let_init_finish();

  InitChannel& init_;
  int holds_ = 0;
  bool by_signals_ = false;
};

}  // namespace paddock::session

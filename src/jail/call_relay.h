#pragma once

#include "base/fd.h"

namespace paddock::jail {

// Answers, in init, the system calls that the jail's filter hands over.
class CallRelay {
 public:
  CallRelay() = default;
  explicit CallRelay(Fd listener);

  // Readable when a call waits. Negative where nothing is handed over.
  int descriptor() const { return listener_.get(); }
  void serve_one();

 private:
  Fd listener_;
  // Once a process has taken on a Landlock ruleset unmarked, init acts for nobody.
  bool knows_who_is_confined_ = true;
};

}  // namespace paddock::jail

#pragma once

#include <optional>

#include "base/fd.h"
#include "jail/spec.h"

struct seccomp_notif;

namespace paddock::jail {

// A masked file is a mount, and the kernel refuses to rename another file over a mount. So a filter
// shows each rename to init, which copies the new file into the stand-in instead. This is a
// convenience and no guard: in any doubt the call goes on to the kernel.
class RenameHelper {
 public:
  // Filters this process and all that it starts, if the jail can have masked files. The main filter
  // forbids that and so comes later. After this init must itself neither rename nor take on a
  // Landlock ruleset, since it would wait for its own answer.
  static Result<RenameHelper> install(const Spec& spec);

  // Readable when a call waits. Negative where nothing is filtered.
  int descriptor() const { return listener_.get(); }
  void serve_one();

 private:
  // The call's outcome as an errno or 0, or nothing if it is left to the kernel.
  std::optional<int> carry_out(const seccomp_notif& call);
  bool still_waits(const seccomp_notif& call) const;

  Fd listener_;
  bool knows_who_is_confined_ = true;
};

}  // namespace paddock::jail

#pragma once

#include <string>

#include "base/async.h"
#include "base/fd.h"

namespace paddock::cli {

// A private folder that goes with this object. One that a killed command has left goes when the
// next is made.
struct Scratch {
  static Result<Scratch> make();

  std::string path;
  Fd lock;
  Cleanup removal;
};

}  // namespace paddock::cli

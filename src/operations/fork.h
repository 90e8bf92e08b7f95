#pragma once

#include "store/checkpoints.h"
#include "supervisor/factory.h"

namespace paddock::operations {

struct Forked {
  Record record;
  store::Checkpoint from;
  Strings left_out;  // the files that `from` lacks, the largest first
};

// How a replay differs from another fork.
struct Rerun {
  store::Replay replay;
  JailFacts facts;  // with the command, the folder and the credentials of the run
};

// Makes a sandbox in copy mode from the checkpoint at `point`, or if that is empty, from now.
Task<Result<Forked>> fork_sandbox(const Facilities& facilities, supervisor::Factory& factory,
                                  Sandbox source, std::string name, std::string point,
                                  const Rerun* rerun = nullptr);

}  // namespace paddock::operations

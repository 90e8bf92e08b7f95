#pragma once

#include "sandbox/facilities.h"
#include "store/checkpoints.h"
#include "supervisor/entry.h"
#include "workspace/undo.h"

namespace paddock::operations {

struct UndoRequest {
  std::string point;  // empty: the start of the last run
  bool force = false;
  bool dry_run = false;
};

struct Undone {
  store::Checkpoint target;
  workspace::UndoPlan plan;
  std::int64_t saved = 0;  // the checkpoint of what was there; 0 if nothing was changed
};

// Takes a stopped sandbox's files back. Unless it is forced, a conflict leaves all as it is.
Task<Result<Undone>> undo(const Facilities& facilities, supervisor::EntryPtr entry,
                          UndoRequest request);

}  // namespace paddock::operations

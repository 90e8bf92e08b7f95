#pragma once

#include "checkpoints/checkpoints.h"
#include "contract/messages/changes.h"
#include "store/checkpoints.h"
#include "supervisor/entry.h"
#include "workspace/undo.h"

namespace paddock::operations {

struct Undone {
  store::Checkpoint target;
  workspace::UndoPlan plan;
  Strings refused;  // masked files
  Strings notices;
  std::int64_t saved = 0;  // the checkpoint of what was there; 0 if nothing was changed
};

// Takes a stopped sandbox's files back, by default to the start of its last run. Unless it is
// forced, a conflict leaves all as it is.
Task<Result<Undone>> undo(store::Store& store, const StateFolder& state,
                          checkpoints::Checkpoints& checkpoints, supervisor::EntryPtr entry,
                          contract::Undo request);

}  // namespace paddock::operations

#pragma once

#include <set>

#include "base/text.h"
#include "workspace/manifest.h"

namespace paddock::workspace {

// "The user" is everybody but this sandbox.
struct Authors {
  bool user = false;
  bool agent = false;
};

// The time between two checkpoints, and who may have changed files in it.
struct Period {
  Hash before;
  Hash after;
  Authors by;

  // A part of it in which the jail seemed to do nothing, in milliseconds.
  struct Pause {
    std::int64_t from = 0;
    std::int64_t to = 0;
    bool is_certain = false;
  };
  std::vector<Pause> pauses;
  std::set<std::string> contested;  // paths in hex that either may have changed, whatever `by` says
};

// A branch, tag or the like that differs from what the undo goes back to.
struct MovedRef {
  enum class Fate : std::uint8_t { Restored, Kept, Conflict };
  std::string name;
  std::string repository;  // its git folder
  Fate fate = Fate::Restored;
  std::string now;  // an object's id, or empty
  std::string wanted;
  Strings log;  // what git's log of the ref has gained since, oldest first
};

struct UndoPlan {
  std::vector<Change> changes;
  Strings kept;       // what the user alone has changed, or no checkpoint covers
  Strings conflicts;  // what both may have changed
  std::vector<MovedRef> refs;
};

struct UndoTerms {
  std::string root;              // where the trees lie
  std::string project;           // if it is not `root`, that is the project's git folder
  Strings paths;                 // if any, only these
  bool keeps_conflicts = false;  // else they are among the changes
  bool brings_back = false;      // what the user alone has deleted, too
};

// What takes the agent's work out of the files. The periods lead from the checkpoint to go back to,
// up to the files as they are now. Each file goes back to what it was before the agent first
// changed it, so what the user did earlier stays in it.
Result<UndoPlan> plan_undo(ContentStore& content, const std::vector<Period>& periods,
                           const UndoTerms& terms);

// Of what `happened` while an undo worked, the files that are not as it `planned` them, as
// Period::contested names them.
Strings beside_the_plan(const std::vector<Change>& happened, const std::vector<Change>& planned);

}  // namespace paddock::workspace

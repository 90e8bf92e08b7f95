#pragma once

#include <string>
#include <vector>

#include "store/database.h"

namespace paddock::store {

// A sandbox's files at one moment. The trees are in its owner's content store.
struct Checkpoint {
  std::int64_t number = 0;  // from 1 in each sandbox
  // "start" and "end" of a run, "turn", "reply", "undo", "undone", "apply", "export" or "manual"
  std::string kind;
  std::int64_t turn = 0;  // a turn's own number; otherwise that of the latest turn before it
  std::int64_t time = 0;
  std::string tree;   // of the project
  std::string state;  // of the agent's own files in its home folder
  bool exact = true;
  std::string run;         // of a start, as JSON: its command, folder, place and credentials
  std::string repository;  // a tree: git's folder, where it lies outside the project
  std::string left_out;    // a tree that names what `tree` leaves out
  std::string witnessed;   // as JSON, who was at work since the checkpoint before

  // All that it needs of the content store.
  std::vector<std::string> trees() const { return {tree, state, repository, left_out}; }
};

// Numbers it, and commits it with its event. A turn that changed no file has no event.
Result<Checkpoint> add_checkpoint(Database& database, const std::string& sandbox,
                                  const Checkpoint& checkpoint);

Result<std::vector<Checkpoint>> list_checkpoints(Database& database, const std::string& sandbox);
// `point` is a turn's number, "cN" for the checkpoint N, "start" (the first of all), "run" (the
// start of the latest run), "end" (the end of the latest that has ended) or "last".
Result<Checkpoint> find_checkpoint(Database& database, const std::string& sandbox,
                                   const std::string& point);

// The trees that the owner's sandboxes need.
Result<std::vector<std::string>> checkpoint_trees(Database& database, const std::string& owner);

// The trees of a sandbox's first checkpoint, of its latest run's start and of its last, in order.
Result<std::vector<std::string>> landmark_trees(Database& database, const std::string& sandbox);

}  // namespace paddock::store

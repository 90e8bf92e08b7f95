#pragma once

#include <cstdint>

#include "contract/fields.h"

// What was seen of a jail between its checkpoints, as store::Checkpoint::witnessed keeps it.

namespace paddock::checkpoints {

// A stretch of time in one run. One that is stored again with the same kind, start and sandbox
// replaces the earlier. Where a run has spells and none of them says otherwise, its agent waited.
struct Spell {
  static constexpr std::int64_t open = INT64_MAX;

  // A tool call is under way, or the jail's program has none, and may write at any time.
  static constexpr std::string_view working = "working";
  // Something beside the agent runs in the jail, such as a server or a script around it.
  static constexpr std::string_view stirring = "stirring";
  // Another sandbox may be writing to the same files.
  static constexpr std::string_view company = "company";
  // No process of the jail ran at all.
  static constexpr std::string_view still = "still";
  // A call is open, but it seems to wait for a person or to have been interrupted.
  static constexpr std::string_view lull = "lull";
  // A checkpoint that would have told the jail's changes from others' is missing.
  static constexpr std::string_view blind = "blind";
  // A new daemon has taken the jail over, and the last spells before that may be lost.
  static constexpr std::string_view resumed = "resumed";

  std::string kind;
  std::int64_t from = 0;
  std::int64_t to = open;
  std::string sandbox;  // of company

  contract::Fields fields() {
    return {FIELD(kind), FIELD(from), FIELD(to), FIELD(sandbox).omissible()};
  }
};

struct Witnessed {
  std::vector<Spell> spells;  // those that are new or have changed
  std::int64_t back_to = 0;   // of an undo: the checkpoint that it went back to
  bool is_partial = false;    // of an undo: it was by path, or did not finish
  Strings meanwhile;          // of an undo: what others changed while it worked, as paths in hex

  contract::Fields fields() {
    return {FIELD(spells), FIELD(back_to), FIELD(is_partial), FIELD(meanwhile).omissible()};
  }

  std::string text() const { return to_text(contract::encode(*this)); }
  // Empty for a checkpoint that has none.
  static Witnessed from(std::string_view text) {
    auto parsed = contract::parse<Witnessed>(text);
    return parsed ? std::move(*parsed) : Witnessed();
  }
};

}  // namespace paddock::checkpoints

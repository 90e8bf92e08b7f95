#pragma once

#include <cstdint>

#include "base/text.h"

namespace paddock::policy {

class TomlTable;

// The table [checkpoints].
struct Checkpointing {
  bool enabled = true;
  Strings exclude;
  Strings include;  // entries of the usual list that are not left out after all
  Strings state;    // the agent's own, in its home folder
  std::int64_t max_size = std::int64_t{4} << 30;

  // The usual list and `exclude`, each without what `include` names; and both together.
  Strings rebuildable() const;
  Strings unwanted() const;
  Strings excluded() const;
  bool operator==(const Checkpointing&) const = default;
};

void read_checkpointing(TomlTable& table, Checkpointing& settings);

}  // namespace paddock::policy

#pragma once

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "base/text.h"

namespace paddock::llmproxy {

// An agent's request to go on from `messages`, followed by the last `keep` of the stored ones.
struct Compaction {
  Strings messages;
  std::int64_t keep = 0;
  std::optional<std::int64_t> parent;  // the turn at which the conversation must stand
};

Result<Compaction> read_compaction(std::string_view body);

}  // namespace paddock::llmproxy

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace paddock::workspace {

struct LineDiff {
  std::string hunks;  // in the unified format, with three lines of context
  std::int64_t added = 0;
  std::int64_t removed = 0;
};

// Its time grows in step with the texts, so for very different ones it may not be the shortest.
LineDiff diff_lines(std::string_view before, std::string_view after);

}  // namespace paddock::workspace

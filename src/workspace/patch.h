#pragma once

#include "workspace/manifest.h"

// Changes in the format that `git apply` takes.

namespace paddock::workspace {

// A larger file is treated as binary.
inline constexpr size_t max_text_bytes = 8 * mib;

struct PatchSize {
  std::int64_t added = 0;  // lines
  std::int64_t removed = 0;
  bool is_binary = false;
};

// The change of one file or link; neither side may be a folder. Without `with_binary`, the patch of
// a binary file only says that it differs.
Result<PatchSize> write_patch(ContentStore& content, const Change& change, bool with_binary,
                              const Sink& sink);

}  // namespace paddock::workspace

#pragma once

#include "transfer/archive.h"

namespace paddock::transfer {

// A synced sandbox is an archive's pieces, each an object named by its SHA-256, and this, the
// object "head" beside them. It is replaced once all that it names is there.
struct SyncHead {
  Label label;
  std::int64_t checkpoint = 0;
  Strings rows;
  Strings objects;

  std::string encode() const;
  static Result<SyncHead> decode(std::string_view text);
};

bool is_piece_name(const std::string& name);

}  // namespace paddock::transfer

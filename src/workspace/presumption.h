#pragma once

#include <string>
#include <vector>

#include "workspace/content.h"

namespace paddock::workspace {

// Nothing but reading a file shows that it was only appended to, and a frozen jail should not wait
// for that. So a capture may presume that a long file starts as it did when last read. If it still
// does afterwards, it did so in between too.
struct Presumption {
  std::string path;
  std::uint64_t inode = 0;
  std::vector<Hash> chunks;  // its first, all of full length

  // Reads them. False also if that fails.
  bool holds() const;
};

}  // namespace paddock::workspace

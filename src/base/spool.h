#pragma once

#include <cstdint>
#include <string>

#include "base/fd.h"

// Files that hold what is too large for memory.

namespace paddock {

// A file without a name.
Result<Fd> make_spool(const std::string& folder);
// Fewer than `size` bytes only at the file's end.
Result<std::string> read_part(int file, std::uint64_t offset, size_t size);

}  // namespace paddock

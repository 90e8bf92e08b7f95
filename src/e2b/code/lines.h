#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/units.h"

namespace paddock::e2b {

// Cuts what a jail's program prints into lines, so that no client is sent half of one.
class KernelLines {
 public:
  explicit KernelLines(size_t longest = 32 * mib) : longest_(longest) {}

  // Fails as soon as a line is too long.
  Status add(std::string_view bytes);
  // The next whole line, with its newline.
  std::optional<std::string> take();

 private:
  size_t longest_;
  std::string buffer_;
  size_t taken_ = 0;
  size_t unfinished_ = 0;  // the size of the last line, which has no newline yet
};

}  // namespace paddock::e2b

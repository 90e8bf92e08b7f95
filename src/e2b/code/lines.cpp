#include "e2b/code/lines.h"

namespace paddock::e2b {

Status KernelLines::add(std::string_view bytes) {
  buffer_.erase(0, std::exchange(taken_, 0));
  while (!bytes.empty()) {
    const size_t newline = bytes.find('\n');
    const bool ends_line = newline != std::string_view::npos;
    const size_t size = ends_line ? newline + 1 : bytes.size();
    if (unfinished_ + size > longest_)
      return fail(Fault::TooLarge, "a result has at most {}", format_size(longest_));
    buffer_ += bytes.substr(0, size);
    bytes.remove_prefix(size);
    unfinished_ = ends_line ? 0 : unfinished_ + size;
  }
  return done;
}

std::optional<std::string> KernelLines::take() {
  if (taken_ + unfinished_ == buffer_.size()) return std::nullopt;
  const size_t start = std::exchange(taken_, buffer_.find('\n', taken_) + 1);
  return buffer_.substr(start, taken_ - start);
}

}  // namespace paddock::e2b

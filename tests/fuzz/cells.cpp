#include <algorithm>

#include "e2b/code/lines.h"
#include "fuzz/targets.h"

namespace paddock::fuzz {
namespace {

bool kernel_lines(std::string_view input) {
  constexpr size_t longest = 64;
  e2b::KernelLines lines(longest);
  std::string taken;
  for (const std::string_view piece : pieces_of(input, input.size() % 2 == 0)) {
    if (!lines.add(piece)) {
      const auto is_long = [](const std::string& line) { return line.size() >= longest; };
      require(std::ranges::any_of(split(input, "\n"), is_long), "only a long line is refused");
      return false;
    }
    while (const auto line = lines.take()) {
      require(line->size() <= longest && line->find('\n') == line->size() - 1, "it is one line");
      taken += *line;
    }
  }
  require(taken == input.substr(0, input.rfind('\n') + 1), "each whole line comes once");
  return true;
}

Strings kernel_lines_seeds() {
  return {"{\"reply\": {}}\n{\"type\": \"stdout\", \"text\": \"1\\n\"}\n", "\n\nunfinished"};
}

}  // namespace

std::vector<Target> cell_targets() {
  return {{"kernel-lines", kernel_lines, kernel_lines_seeds}};
}

}  // namespace paddock::fuzz

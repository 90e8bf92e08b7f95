#include "workspace/line_diff.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"

namespace paddock::workspace {
namespace {

// Takes each hunk at its word, for texts whose lines all end.
std::string patched(const std::string& before, const std::string& hunks) {
  const Strings old_lines = split(before, "\n");
  std::string after;
  size_t at = 0;
  for (const std::string& line : split(hunks, "\n")) {
    if (line[0] == '@') {
      const size_t start = std::stoul(line.substr(4));
      while (at + 1 < start) after += old_lines.at(at++) + "\n";
      continue;
    }
    if (line[0] != '+') {
      EXPECT_EQ(old_lines.at(at++), line.substr(1));
    }
    if (line[0] != '-') after += line.substr(1) + "\n";
  }
  while (at < old_lines.size()) after += old_lines[at++] + "\n";
  return after;
}

TEST(LineDiff, ShowsThreeLinesAroundAChange) {
  const LineDiff diff = diff_lines("a\nb\nc\nd\ne\nf", "a\nb\nc\nd\nE\nf\n");
  EXPECT_EQ(diff.hunks,
            "@@ -2,5 +2,5 @@\n b\n c\n d\n-e\n-f\n\\ No newline at end of file\n+E\n+f\n");
  EXPECT_EQ(diff_lines("", "a\n").hunks, "@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(diff_lines("a\n", "a\n").hunks, "");
  const LineDiff moved = diff_lines("a\nb\nc\na\nb\nb\na\n", "c\nb\na\nb\na\nc\n");
  EXPECT_EQ(moved.added + moved.removed, 5);
}

TEST(LineDiff, ItsHunksLeadFromAnyTextToAnyOther) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const size_t lines = random() % (seed % 20 == 0 ? 3000 : 60);
    const size_t words = 1 + (random() % 30);
    const size_t calm = 2 + (random() % 25);
    std::string before;
    std::string after;
    for (size_t i = 0; i < lines; ++i) {
      const std::string line = std::to_string(random() % words) + "\n";
      if (random() % calm != 0) before += line;
      if (random() % calm != 0) after += line;
    }
    EXPECT_EQ(patched(before, diff_lines(before, after).hunks), after) << "seed " << seed;
  }
}

}  // namespace
}  // namespace paddock::workspace

#include "workspace/line_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

namespace paddock::workspace {
namespace {

constexpr size_t context = 3;
constexpr int max_edits = 256;  // in one search

struct Version {
  explicit Version(std::string_view text) {
    while (!text.empty()) {
      lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
      text.remove_prefix(lines.back().size());
    }
    changed.assign(lines.size(), true);
  }

  std::vector<std::string_view> lines;  // with their ends
  std::vector<bool> changed;
  // Of the lines that the other side has too: equal numbers for equal lines, and where they are.
  std::vector<size_t> numbers;
  std::vector<size_t> places;
};

void number_shared_lines(Version& a, Version& b) {
  struct Seen {
    size_t number = 0;
    bool in_b = false;
  };
  std::unordered_map<std::string_view, Seen> seen;
  for (const std::string_view line : a.lines) seen.emplace(line, Seen{seen.size()});
  for (Version* side : {&b, &a}) {
    for (size_t i = 0; i < side->lines.size(); ++i) {
      const auto found = seen.find(side->lines[i]);
      if (found == seen.end() || (side == &a && !found->second.in_b)) continue;
      found->second.in_b = true;
      side->numbers.push_back(found->second.number);
      side->places.push_back(i);
    }
  }
}

// Myers's search for a shortest edit script, which gives up at the furthest point that `max_edits`
// reach. A point is x lines into `a` and y into `b`, on the diagonal k = x - y.
class Search {
 public:
  Search(std::span<const size_t> a, std::span<const size_t> b) : a_(a), b_(b) {
    for (int edits = 0; edits <= max_edits && !is_at_an_end(); ++edits) extend(edits);
  }

  int x() const { return x_; }
  int y() const { return x_ - k_; }

  template <class Visit>
  void visit_matches(Visit visit) const {
    int k = k_;
    for (int edits = edits_; edits >= 0; --edits) {
      const auto [from, start] = step_to(edits, k);
      for (int x = start; x < reach(edits, k); ++x) visit(x, x - k);
      k = from;
    }
  }

 private:
  bool is_at_an_end() const { return x() == std::ssize(a_) && y() == std::ssize(b_); }
  int reach(int edits, int k) const {
    return std::abs(k) > edits ? -1 : reach_[edits][(k + edits) / 2];
  }

  // The diagonal that the last edit comes from, and the x that it leads to; negative for none.
  std::pair<int, int> step_to(int edits, int k) const {
    if (edits == 0) return {0, 0};
    int down = reach(edits - 1, k + 1);
    int right = reach(edits - 1, k - 1);
    if (down - k > std::ssize(b_)) down = -1;
    right = right < 0 || right == std::ssize(a_) ? -1 : right + 1;
    return down >= right ? std::pair(k + 1, down) : std::pair(k - 1, right);
  }

  void extend(int edits) {
    reach_.emplace_back(edits + 1, -1);
    for (int k = -edits; k <= edits; k += 2) {
      int x = step_to(edits, k).second;
      if (x < 0) continue;
      while (x < std::ssize(a_) && x - k < std::ssize(b_) && a_[x] == b_[x - k]) ++x;
      reach_[edits][(k + edits) / 2] = x;
      if ((2 * x) - k <= (2 * x_) - k_) continue;
      x_ = x;
      k_ = k;
      edits_ = edits;
    }
  }

  std::span<const size_t> a_;
  std::span<const size_t> b_;
  std::vector<std::vector<int>> reach_;
  int x_ = 0;
  int k_ = 0;
  int edits_ = 0;
};

void mark_unchanged(Version& a, Version& b) {
  number_shared_lines(a, b);
  for (size_t i = 0, j = 0; i < a.numbers.size() && j < b.numbers.size();) {
    const Search search(std::span(a.numbers).subspan(i), std::span(b.numbers).subspan(j));
    search.visit_matches([&](size_t x, size_t y) {
      a.changed[a.places[i + x]] = false;
      b.changed[b.places[j + y]] = false;
    });
    i += search.x();
    j += search.y();
  }
}

struct Line {
  char mark;
  std::string_view text;
};

std::vector<Line> interleave(const Version& a, const Version& b) {
  std::vector<Line> script;
  for (size_t i = 0, j = 0; i < a.lines.size() || j < b.lines.size();) {
    if (i < a.lines.size() && a.changed[i]) {
      script.push_back({'-', a.lines[i++]});
    } else if (j < b.lines.size() && b.changed[j]) {
      script.push_back({'+', b.lines[j++]});
    } else {
      script.push_back({' ', a.lines[i++]});
      ++j;
    }
  }
  return script;
}

std::string range(size_t lines_before, size_t count) {
  return fmt::format("{},{}", lines_before + (count > 0 ? 1 : 0), count);
}

}  // namespace

LineDiff diff_lines(std::string_view before, std::string_view after) {
  Version a(before);
  Version b(after);
  mark_unchanged(a, b);
  const std::vector<Line> script = interleave(a, b);
  LineDiff diff;
  for (size_t at = 0; at < script.size(); ++at) {
    if (script[at].mark == ' ') continue;
    const size_t start = at - std::min(at, context);
    for (size_t next = at; next < script.size() && next <= at + (2 * context) + 1; ++next) {
      if (script[next].mark != ' ') at = next;
    }
    const size_t end = std::min(script.size(), at + context + 1);
    std::string text;
    size_t added = 0;
    size_t removed = 0;
    for (const Line& line : std::span(script).subspan(start, end - start)) {
      added += line.mark == '+' ? 1 : 0;
      removed += line.mark == '-' ? 1 : 0;
      (text += line.mark) += line.text;
      if (!line.text.ends_with('\n')) text += "\n\\ No newline at end of file\n";
    }
    diff.hunks += fmt::format("@@ -{} +{} @@\n{}", range(start - diff.added, end - start - added),
                              range(start - diff.removed, end - start - removed), text);
    diff.added += static_cast<std::int64_t>(added);
    diff.removed += static_cast<std::int64_t>(removed);
  }
  return diff;
}

}  // namespace paddock::workspace

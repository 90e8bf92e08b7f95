#include "workspace/undo.h"

#include <fcntl.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "workspace/changes.h"
#include "workspace/restore.h"

namespace paddock::workspace {
namespace {

enum class Verdict : std::uint8_t { Restore, Keep, Conflict, Uncovered };

struct Item {
  Change change;
  Verdict verdict = Verdict::Restore;
};
using Items = std::map<std::string, Item>;

// Half of one repository's state and half of another's would be a broken one.
std::string unit_of(const std::string& path) {
  const std::string git = git_folder_of(path);
  return git.empty() ? path : git;
}

struct Authors {
  std::set<std::string> user;
  std::set<std::string> agent;
};

Result<Authors> find_authors(ContentStore& content, const std::vector<Period>& periods,
                             const Items& items) {
  Authors authors;
  for (const Period& period : periods) {
    ASSIGN(const auto changes, compare(content, period.before, period.after));
    for (const Change& change : changes) {
      // Even `git status` rewrites the index.
      if (!items.contains(change.path) || name_of(change.path) == incoming ||
          ("/" + change.path).ends_with("/.git/index"))
        continue;
      if (period.by_user) authors.user.insert(unit_of(change.path));
      if (period.by_agent) authors.agent.insert(unit_of(change.path));
    }
  }
  return authors;
}

Verdict judge(const Change& change, const Authors& authors, const Items& items, bool force) {
  const std::string unit = unit_of(change.path);
  if (!authors.user.contains(unit)) return Verdict::Restore;
  const auto whole = items.find(unit);
  const bool is_gone = whole != items.end() && !whole->second.change.before;
  if (!authors.agent.contains(unit)) return force && is_gone ? Verdict::Restore : Verdict::Keep;
  const bool holds_nothing = is_gone || (unit == change.path && is_folder_node(change.before) &&
                                         is_folder_node(change.after));
  return holds_nothing ? Verdict::Restore : Verdict::Conflict;
}

// What is kept may be in the way of what is restored, above it or within it.
void settle_clashes(Items& items) {
  const auto is_written = [](const Item& item) {
    return item.change.after &&
           (item.verdict == Verdict::Restore || item.verdict == Verdict::Conflict);
  };
  for (auto& [path, item] : items) {
    for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      const auto found = items.find(path.substr(0, end));
      if (found == items.end()) continue;
      Item& above = found->second;
      if (above.verdict == Verdict::Uncovered) {
        item.verdict = Verdict::Uncovered;
      } else if (is_written(item) && above.verdict == Verdict::Keep &&
                 !is_folder_node(above.change.before)) {
        above.verdict = above.change.before ? Verdict::Conflict : Verdict::Restore;
      } else if (item.verdict == Verdict::Keep && is_written(above) &&
                 !is_folder_node(above.change.after)) {
        item.verdict = Verdict::Conflict;
      }
    }
  }
}

}  // namespace

Result<UndoPlan> plan_undo(ContentStore& content, const std::string& root,
                           const std::vector<Period>& periods, bool force) {
  const Hash& now = periods.back().after;
  ASSIGN(const auto changes, compare(content, now, periods.front().before));
  Items items;
  for (const Change& change : changes) items[change.path].change = change;
  ASSIGN(const Authors authors, find_authors(content, periods, items));
  for (auto& [path, item] : items) {
    if (!item.change.before &&
        open_without_links(AT_FDCWD, join_path(root, path), O_PATH | O_NOFOLLOW)) {
      item.verdict = Verdict::Uncovered;
    } else if (!now.empty()) {
      item.verdict = judge(item.change, authors, items, force);
    }
  }
  settle_clashes(items);

  UndoPlan plan;
  for (const Change& change : changes) {
    const Verdict verdict = items.at(change.path).verdict;
    if (verdict == Verdict::Restore || verdict == Verdict::Conflict) plan.changes.push_back(change);
    if (verdict == Verdict::Restore) continue;
    Strings& list = verdict == Verdict::Conflict ? plan.conflicts : plan.kept;
    if (list.empty() || list.back() != unit_of(change.path)) list.push_back(unit_of(change.path));
  }
  return plan;
}

}  // namespace paddock::workspace

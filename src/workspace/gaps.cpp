#include "workspace/gaps.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "workspace/changes.h"
#include "workspace/tree.h"
#include "workspace/tree_reader.h"

namespace paddock::workspace {
namespace {

// Files take their times from a clock that is up to a tick behind.
constexpr std::int64_t clock_lag_ms = 20;

std::int64_t in_ms(const statx_timestamp& time) {
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

std::optional<struct statx> examine(const std::string& path) {
  struct statx info{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &info) !=
      0)
    return std::nullopt;
  return info;
}

// Where the file system keeps no time of birth, the last write is the best that is known.
bool is_older_than(const struct statx& info, const Moment& moment) {
  const bool knows_birth = (info.stx_mask & STATX_BTIME) != 0;
  return in_ms(knows_birth ? info.stx_btime : info.stx_mtime) < moment.time_ms - clock_lag_ms;
}

bool holds_any(const std::string& folder, const std::set<std::string>& paths) {
  const auto next = paths.lower_bound(folder + "/");
  return next != paths.end() && is_within(*next, folder);
}

// Those that lie in none of the others.
Strings outermost(const std::set<std::string>& paths) {
  Strings outer;
  for (const std::string& path : paths) {
    size_t end = path.find('/');
    while (end != std::string::npos && !paths.contains(path.substr(0, end)))
      end = path.find('/', end + 1);
    if (end == std::string::npos) outer.push_back(path);
  }
  return outer;
}

}  // namespace

Gaps::Gaps(ContentStore& content, const Scope& scope, Moment earlier, Moment later)
    : content_(content),
      root_(scope.root),
      filter_(scope),
      earlier_(std::move(earlier)),
      later_(std::move(later)),
      ledgers_(content) {}

Result<bool> Gaps::leaves_out(const Moment& moment, const std::string& path) {
  if (moment.ledger.empty()) return seems_left_out(moment, path);
  ASSIGN(const Noted* noted, ledgers_.find(moment.ledger, path));
  return noted != nullptr && noted->is_left_out();
}

// Releases that kept no ledger went by names alone.
bool Gaps::seems_left_out(const Moment& moment, const std::string& path) const {
  std::string way = root_;
  for (const std::string& name : split(path, "/")) {
    way.append("/").append(name);
    if (filter_.mark_of(way, true) < NameMark::Rebuildable) continue;
    const auto info = examine(way);
    return info && is_older_than(*info, moment) &&
           filter_.mark_of(way, S_ISDIR(info->stx_mode)) >= NameMark::Rebuildable &&
           !TreeReader(content_).node_at(moment.tree, way.substr(root_.size()));
  }
  return false;
}

Result<std::set<std::string>> Gaps::all_left_out(const Moment& moment) {
  std::set<std::string> paths;
  TRY(ledgers_.for_each(moment.ledger, [&](const std::string& path, const Noted& noted) {
    if (noted.is_left_out()) paths.insert(path);
  }));
  return paths;
}

Result<std::vector<Change>> Gaps::changes() {
  ASSIGN(auto all, compare(content_, earlier_.tree, later_.tree));
  std::vector<Change> known;
  for (Change& change : all) {
    if (!change.before || !change.after) {
      ASSIGN(const bool is_unknown, leaves_out(change.before ? later_ : earlier_, change.path));
      if (is_unknown) continue;
    }
    known.push_back(std::move(change));
  }
  return known;
}

Result<bool> Gaps::was_only_left_out(const std::string& path) {
  ASSIGN(const bool was_left_out, leaves_out(earlier_, path));
  const auto info = was_left_out ? examine(join_path(root_, path)) : std::nullopt;
  return info && in_ms(info->stx_ctime) <= earlier_.time_ms;
}

bool Gaps::was_changed_on_disk(const std::string& path) const {
  const std::int64_t first = std::min(earlier_.time_ms, later_.time_ms);
  const std::int64_t last = std::max(earlier_.time_ms, later_.time_ms);
  bool found = false;
  const auto look = [&](const std::string& one, unsigned char /*type*/) {
    const auto info = found ? std::nullopt : examine(one);
    if (info) found = in_ms(info->stx_ctime) > first && in_ms(info->stx_ctime) <= last;
    return !found;
  };
  const std::string top = join_path(root_, path);
  if (look(top, DT_UNKNOWN)) walk(top, look);
  return found;
}

Result<bool> Gaps::was_touched(const std::string& path) {
  if (earlier_.ledger.empty() || later_.ledger.empty()) return was_changed_on_disk(path);
  ASSIGN(const Noted* was, ledgers_.find(earlier_.ledger, path));
  ASSIGN(const Noted* is, ledgers_.find(later_.ledger, path));
  if (was == nullptr || is == nullptr) return true;
  if (was->is_folder() || is->is_folder()) return was_changed_on_disk(path);
  return was->inode != is->inode || was->size != is->size || was->mtime_ns != is->mtime_ns;
}

Result<Strings> Gaps::touched(const Strings& chosen) {
  ASSIGN(std::set<std::string> paths, all_left_out(earlier_));
  ASSIGN(std::set<std::string> more, all_left_out(later_));
  paths.merge(more);
  if (earlier_.ledger.empty()) {
    ASSIGN(const auto all, compare(content_, earlier_.tree, later_.tree));
    for (const Change& change : all) {
      if (!change.before && seems_left_out(earlier_, change.path)) paths.insert(change.path);
    }
  }
  Strings found;
  for (const std::string& path : outermost(paths)) {
    const auto lies_in_it = [&](const std::string& one) { return is_within(one, path); };
    if (!is_chosen(path, chosen) && std::ranges::none_of(chosen, lies_in_it)) continue;
    ASSIGN(const bool is_touched, was_touched(path));
    if (is_touched) found.push_back(path);
  }
  return found;
}

// What is older than the earlier checkpoint, and was not in it under any name, has been moved here
// from a place that it did not cover.
Result<std::set<std::string>> Gaps::find_moved_in(const std::vector<Change>& back) {
  std::set<Hash> restored;
  for (const Change& change : back) {
    if (change.after && earlier_.ledger.empty()) restored.insert(change.after->hash);
  }
  std::map<std::uint64_t, std::string> old;
  for (const Change& change : back) {
    if (change.after || !change.before || restored.contains(change.before->hash)) continue;
    const auto info = examine(join_path(root_, change.path));
    if (info && is_older_than(*info, earlier_) && (S_ISDIR(info->stx_mode) || info->stx_nlink == 1))
      old[info->stx_ino] = change.path;
  }
  if (!old.empty()) {
    TRY(ledgers_.for_each(earlier_.ledger, [&](const std::string& /*path*/, const Noted& noted) {
      if (!noted.is_left_out()) old.erase(noted.inode);
    }));
  }
  std::set<std::string> moved;
  for (const auto& [inode, path] : old) moved.insert(path);
  return moved;
}

Result<Strings> Gaps::spare(std::vector<Change>& back) {
  std::vector<Change> known;
  ASSIGN(std::set<std::string> staying, all_left_out(later_));
  for (Change& change : back) {
    bool is_unknown = false;
    if (!change.before || !change.after) {
      ASSIGN(is_unknown, leaves_out(change.before ? earlier_ : later_, change.path));
    }
    if (is_unknown) staying.insert(change.path);
    if (!is_unknown) known.push_back(std::move(change));
  }
  ASSIGN(const std::set<std::string> moved, find_moved_in(known));
  staying.insert(moved.begin(), moved.end());
  std::erase_if(known, [&](const Change& change) {
    return !change.after && (moved.contains(change.path) || holds_any(change.path, staying));
  });
  back = std::move(known);
  return outermost(moved);
}

}  // namespace paddock::workspace

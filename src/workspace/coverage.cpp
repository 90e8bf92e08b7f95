#include "workspace/coverage.h"

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::workspace {

Cutoff Cutoff::of(std::vector<std::int64_t> sizes, std::int64_t max_bytes) {
  std::ranges::sort(sizes);
  std::int64_t room = max_bytes;
  for (auto size = sizes.begin(); size != sizes.end(); room -= *size++) {
    if (*size > room) return {*size, size - std::ranges::lower_bound(sizes, *size)};
  }
  return {max_bytes, 1};
}

bool Cutoff::admits(std::int64_t bytes) {
  return bytes < size || (bytes == size && ties-- > 0);
}

Coverage::Coverage(const Scope& scope, const ScopeFilter& filter, ContentStore& content,
                   std::vector<Hash> earlier)
    : scope_(scope), filter_(filter), git_(scope), trees_(content), earlier_(std::move(earlier)) {}

Coverage::Place Coverage::place_of(const Place& above, const std::string& path, NameMark mark,
                                   bool is_folder) {
  if (above.in_git || path.ends_with("/.git")) return {.in_git = true};
  Place place{.mark = std::max(above.mark, mark)};
  place.is_unwanted = above.is_unwanted || place.mark == NameMark::Excluded;
  if (!is_folder || place.mark == NameMark::None) return place;
  if (!place.is_unwanted) {
    place.is_unwanted = git_.is_in_repository(path) ? git_.ignores(path, true)
                                                    : place.mark == NameMark::Rebuildable;
  }
  place.is_repository = is_present(path + "/.git");
  return place.is_repository && place.mark != NameMark::Excluded ? Place() : place;
}

bool Coverage::covers_folder(const Place& place, const std::string& path) {
  return !place.is_unwanted || place.is_repository || git_.tracks(path) || was_covered(path);
}

bool Coverage::covers_file(const Place& place, const std::string& path, std::int64_t size) {
  const bool is_bulk = scope_.is_project && !place.in_git && size > max_ignored_bytes &&
                       git_.ignores(path, false) && !filter_.includes(path);
  return (!place.is_unwanted && !is_bulk) || git_.tracks(path) || was_covered(path);
}

bool Coverage::has_had_room(const std::string& path, std::int64_t size) {
  return std::ranges::any_of(earlier_, [&](const Hash& tree) {
    const auto node = trees_.node_at(tree, std::string_view(path).substr(scope_.root.size()));
    return node && std::cmp_greater_equal(node->size, size / 2);
  });
}

bool is_leftover(const Scope& scope, const std::string& path) {
  GitView git(scope);
  const NameMark mark = ScopeFilter(scope).mark_of(path, is_folder(path));
  const bool is_unwanted = git.is_in_repository(path) ? git.ignores(path, is_folder(path))
                                                      : mark == NameMark::Rebuildable;
  return (is_unwanted || mark == NameMark::Excluded) && !git.tracks(path);
}

}  // namespace paddock::workspace

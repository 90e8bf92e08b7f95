#include "workspace/review.h"

#include <algorithm>

#include "base/files.h"
#include "workspace/changes.h"
#include "workspace/git_view.h"

namespace paddock::workspace {

Result<Review> review(ContentStore& content, const Scope& scope, const Moment& from,
                      const Moment& to, const Strings& paths, bool with_ignored) {
  TreeReader trees(content);
  GitView before(scope, trees, from.tree);
  GitView after(scope, trees, to.tree);
  const auto is_ignored = [&](const Change& change, const std::string& path, bool is_folder) {
    return (!change.before || before.ignores(path, is_folder)) &&
           (!change.after || after.ignores(path, is_folder));
  };
  const auto is_passed_over = [&](const Change& change) {
    const std::string path = join_path(scope.root, change.path);
    const auto asks_for_it = [&](const std::string& named) {
      return !named.empty() && is_within(change.path, named) &&
             (named == change.path || is_ignored(change, join_path(scope.root, named), true));
    };
    return is_ignored(change, path, false) && !before.tracks(path) && !after.tracks(path) &&
           std::ranges::none_of(paths, asks_for_it);
  };

  ASSIGN(const auto changes, Gaps(content, scope, from, to).changes());
  Review found;
  for (Change& change : of_files(changes)) {
    if (!is_chosen(change.path, paths)) continue;
    if (git_folder_of(change.path).empty()) {
      (!with_ignored && is_passed_over(change) ? found.ignored : found.files)
          .push_back(std::move(change));
    } else if (!change.path.ends_with(".git/index")) {
      found.git_changed = true;
    }
  }
  return found;
}

}  // namespace paddock::workspace

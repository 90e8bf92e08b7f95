#include "workspace/git_view.h"

#include "base/files.h"

namespace paddock::workspace {
namespace {

std::string global_rules(const Scope& scope) {
  return scope.ignore_file.empty() ? "" : read_from_disk(scope.ignore_file, mib).value_or("");
}

FileReader reader_of(const std::string& root, TreeReader& trees, const Hash& tree) {
  return [root, &trees, tree](const std::string& path, size_t limit) {
    return is_within(path, root) ? trees.text_at(tree, path.substr(root.size()), limit)
                                 : read_from_disk(path, limit);
  };
}

}  // namespace

GitView::GitView(const Scope& scope, TreeReader& trees, const Hash& tree)
    : GitView(scope, reader_of(scope.root, trees, tree)) {}

GitView::GitView(const Scope& scope, const FileReader& read)
    : root_(scope.root),
      original_(scope.original),
      tracked_(read),
      ignores_(root_, global_rules(scope), !scope.is_copy, read),
      ignores_of_original_(original_, global_rules(scope), true, read_from_disk) {}

std::optional<std::string> GitView::in_original(const std::string& path) {
  if (original_.empty() || ignores_.is_in_repository(path)) return std::nullopt;
  return original_ + path.substr(root_.size());
}

bool GitView::is_in_repository(const std::string& path) {
  const auto other = in_original(path);
  return other ? ignores_of_original_.is_in_repository(*other) : ignores_.is_in_repository(path);
}

bool GitView::tracks(const std::string& path) {
  return tracked_.lists(in_original(path).value_or(path));
}

bool GitView::ignores(const std::string& path, bool is_folder) {
  const auto other = in_original(path);
  return other ? ignores_of_original_.ignores(*other, is_folder)
               : ignores_.ignores(path, is_folder);
}

}  // namespace paddock::workspace

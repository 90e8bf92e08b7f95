#include "workspace/tree_reader.h"

#include <algorithm>

#include "base/text.h"

namespace paddock::workspace {

std::optional<Node> TreeReader::node_at(const Hash& tree, std::string_view path) {
  Node node{.type = Node::Type::Folder, .hash = tree};
  for (const std::string& name : split(path, "/")) {
    if (node.type != Node::Type::Folder) return std::nullopt;
    const auto [known, is_new] = folders_.try_emplace(node.hash);
    std::vector<Entry>& entries = known->second;
    if (is_new) {
      if (auto read = read_folder(content_, node.hash)) entries = std::move(*read);
    }
    const auto found = std::ranges::lower_bound(entries, name, {}, &Entry::name);
    if (found == entries.end() || found->name != name) return std::nullopt;
    node = found->node;
  }
  return node;
}

std::optional<std::string> TreeReader::text_at(const Hash& tree, std::string_view path,
                                               size_t limit) {
  const auto node = node_at(tree, path);
  if (!node || node->type != Node::Type::File || node->size > limit) return std::nullopt;
  std::string text;
  const Status read = read_bytes(content_, *node, [&](std::string_view piece) {
    text += piece;
    return Status(done);
  });
  if (!read) return std::nullopt;
  return text;
}

}  // namespace paddock::workspace

#include "workspace/undoing/refs.h"

#include <algorithm>

#include "workspace/restore.h"

namespace paddock::workspace {
namespace {

constexpr size_t max_text_bytes = 256 * mib;

// Empty for a comment, and for the line that says what a tag leads to.
std::string name_in_packed_line(const std::string& line) {
  const size_t space = line.find(' ');
  if (line.starts_with('#') || space == std::string::npos) return "";
  std::string name = line.substr(space + 1);
  return name.starts_with("refs/") && is_plain_path(name) ? name : "";
}

}  // namespace

Result<std::optional<Node>> node_at(ContentStore& content, const Hash& tree,
                                    const std::string& path) {
  Node node{.type = Node::Type::Folder, .hash = tree};
  for (const std::string& name : split(path, "/")) {
    if (node.type != Node::Type::Folder) return std::optional<Node>();
    ASSIGN(const auto entries, read_folder(content, node.hash));
    const auto found = std::ranges::find(entries, name, &Entry::name);
    if (found == entries.end()) return std::optional<Node>();
    node = found->node;
  }
  return std::optional(node);
}

Result<std::string> text_of_node(ContentStore& content, const std::optional<Node>& node) {
  std::string text;
  if (!node || node->type != Node::Type::File || node->size > max_text_bytes) return text;
  TRY(read_bytes(content, *node, [&](std::string_view piece) -> Status {
    text += piece;
    return done;
  }));
  return text;
}

Result<Node> store_text(ContentStore& content, std::string_view text) {
  std::string hashes;
  for (size_t at = 0; at == 0 || at < text.size(); at += chunk_bytes) {
    ASSIGN(const Hash hash, content.put(text.substr(at, chunk_bytes)));
    hashes += hash;
  }
  if (text.size() > chunk_bytes) {
    ASSIGN(hashes, content.put(hashes));
  }
  return Node{Node::Type::File, 0644, text.size(), hashes};
}

StringMap parse_packed_refs(std::string_view text) {
  StringMap ids;
  for (const std::string& line : split(text, "\n")) {
    if (const std::string name = name_in_packed_line(line); !name.empty())
      ids[name] = line.substr(0, line.find(' '));
  }
  return ids;
}

std::string packed_refs_without(std::string_view text, const std::set<std::string>& names) {
  std::string rest;
  bool is_dropped = false;
  for (const std::string& line : split(text, "\n")) {
    if (!line.starts_with('^')) is_dropped = names.contains(name_in_packed_line(line));
    if (!is_dropped) rest.append(line).append("\n");
  }
  return rest;
}

Strings new_in_reflog(std::string_view earlier, std::string_view now) {
  Strings messages;
  if (now.starts_with(earlier)) now.remove_prefix(earlier.size());
  for (const std::string& line : split(now, "\n")) {
    if (const size_t tab = line.find('\t'); tab != std::string::npos)
      messages.push_back(line.substr(tab + 1));
  }
  return messages;
}

}  // namespace paddock::workspace

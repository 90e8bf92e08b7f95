#pragma once

#include "base/text.h"
#include "workspace/manifest.h"

// Git's refs in a checkpoint. See gitrepository-layout(5).

namespace paddock::workspace {

// The entry at a path of the tree, if there is one.
Result<std::optional<Node>> node_at(ContentStore& content, const Hash& tree,
                                    const std::string& path);
// Empty unless it is a file of at most 256 MiB.
Result<std::string> text_of_node(ContentStore& content, const std::optional<Node>& node);
// A file that holds the text.
Result<Node> store_text(ContentStore& content, std::string_view text);

// The ids in a packed-refs file, by the refs' names.
StringMap parse_packed_refs(std::string_view text);
std::string packed_refs_without(std::string_view text, const std::set<std::string>& names);

// The messages that a ref's log has after those of an earlier version, oldest first.
Strings new_in_reflog(std::string_view earlier, std::string_view now);

}  // namespace paddock::workspace

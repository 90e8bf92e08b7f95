#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "workspace/manifest.h"

namespace paddock::workspace {

// Looks paths up in trees, and reads each folder once. What cannot be read counts as missing.
class TreeReader {
 public:
  explicit TreeReader(ContentStore& content) : content_(content) {}

  std::optional<Node> node_at(const Hash& tree, std::string_view path);
  // Of a file of at most `limit` bytes.
  std::optional<std::string> text_at(const Hash& tree, std::string_view path, size_t limit);

 private:
  ContentStore& content_;
  std::map<Hash, std::vector<Entry>> folders_;
};

}  // namespace paddock::workspace

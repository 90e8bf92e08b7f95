#pragma once

#include "backup/format.h"
#include "base/fd.h"

namespace paddock::backup {

// Makes in an empty folder the tree that steps describe. No step can reach outside that folder.
class TreeMaker {
 public:
  TreeMaker(const Fd& top, Owner owner) : top_(top), owner_(owner) {}

  Status take(std::string_view item);
  // Whether every node that was begun has ended.
  bool is_whole() const { return open_.empty(); }

 private:
  struct Node {
    Step kind;
    std::string name;
    Fd fd;  // of a folder or a file
    mode_t mode = 0;
    Owner owner;
    timespec modified{};
  };

  Status begin(Step kind, std::string_view text);
  Status make(Node& node, const std::string& more) const;
  Status end();
  Status add_to_node(Step step, std::string_view text) const;
  Status link(std::string_view text) const;
  // That in which the next node goes. Below a node that is no folder, it is of no use.
  int folder() const { return open_.empty() ? top_.get() : open_.back().fd.get(); }

  const Fd& top_;
  Owner owner_;
  std::vector<Node> open_;
};

}  // namespace paddock::backup

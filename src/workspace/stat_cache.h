#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workspace/manifest.h"
#include "workspace/scope.h"

namespace paddock::workspace {

// What a capture found at one name, so that the next need not read it again.
struct Known {
  // Any change to a file moves its ctime, which a program cannot set.
  struct Stamp {
    std::uint64_t inode = 0;  // 0: not to be trusted
    std::int64_t size = 0;
    std::int64_t ctime_ns = 0;
    bool operator==(const Stamp&) const = default;
  };
  std::string name;
  Stamp stamp;
  Node node;
  bool is_kept = false;         // it is in the tree
  bool is_hidden = false;       // it is only looked at in case it is a link
  std::vector<Known> children;  // by name

  NameMark mark = NameMark::None;
  // For the ledger.
  struct Facts {
    bool is_folder = false;
    std::uint64_t inode = 0;
    std::int64_t size = 0;
    std::int64_t mtime_ns = 0;
    bool operator==(const Facts&) const = default;
  };
  Facts facts;
  bool is_left_out = false;
  Hash ledger;               // of a folder that is kept
  bool is_rationed = false;  // of the top: the files came to more than the scope allows

  // Keeps only what follows from its name.
  void forget() { *this = {.name = name, .mark = mark}; }
};

// The file is of this machine and release alone. One that cannot be used counts as missing.
std::optional<Known> load_stat_cache(const std::string& file, const std::string& key);
Status save_stat_cache(const std::string& file, const std::string& key, const Known& root);

}  // namespace paddock::workspace

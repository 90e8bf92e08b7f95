#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "workspace/manifest.h"

// A ledger says what a checkpoint's tree does not: which names were left out, and each file's inode
// and time. It is kept as a tree itself, so that it is shared and collected like one.
//
// The folder that stands for a folder has the file "0", with a line for each name: its kind, inode,
// size, time and the name, parted by slashes and ended by a NUL. The folder "N" stands for what is
// in the Nth of these.

namespace paddock::workspace {

struct Noted {
  enum class Kind : std::uint8_t { File, Folder, FileLeftOut, FolderLeftOut };
  std::string name;
  Kind kind = Kind::File;  // a link counts as a file
  std::uint64_t inode = 0;
  std::int64_t size = 0;  // this and the time are 0 for a folder
  std::int64_t mtime_ns = 0;
  Hash inner;  // a covered folder's ledger

  bool is_left_out() const { return kind == Kind::FileLeftOut || kind == Kind::FolderLeftOut; }
  bool is_folder() const { return kind == Kind::Folder || kind == Kind::FolderLeftOut; }
};

// The names are in order. The result is never the empty Hash, which stands for no ledger at all, as
// with a checkpoint from an archive or from an earlier release. `before` only serves to save room.
Result<Hash> write_ledger(ContentStore& content, const std::vector<Noted>& names,
                          const Hash& before);

// Reads each folder of a ledger once. The paths are from the tree's top.
class LedgerReader {
 public:
  explicit LedgerReader(ContentStore& content) : content_(content) {}

  // What is noted of the path, or of the left-out thing that it lies in; otherwise null.
  Result<const Noted*> find(const Hash& ledger, std::string_view path);
  using Each = std::function<void(const std::string& path, const Noted&)>;
  Status for_each(const Hash& ledger, const Each& each, const std::string& prefix = "");

 private:
  Result<const std::vector<Noted>*> names_in(const Hash& folder);

  ContentStore& content_;
  std::map<Hash, std::vector<Noted>> folders_;
};

}  // namespace paddock::workspace

#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "backup/format.h"
#include "base/fd.h"
#include "store/frames.h"

namespace paddock::backup {

// Turns a tree into steps. Agents may be changing it meanwhile, so no link is followed, and what
// vanishes is passed over. A folder's own files are read before the folders in it are listed.
class TreeWriter {
 public:
  struct Choice {
    bool is_taken = true;
    bool with_content = true;  // of a folder
    std::string stand_in;      // the file whose bytes are taken in place of its own
  };
  // It is given a path from the top, just before that is read.
  using Chooser = std::function<Result<Choice>(const std::string& path)>;

  TreeWriter(store::Packer& packer, Owner owner, Chooser choose)
      : packer_(packer), owner_(owner), choose_(std::move(choose)) {}

  Status write(const Fd& top) { return write_content(top, "", 0); }

  std::int64_t files() const { return files_; }
  // Each is a path, and why it could not be taken.
  const Strings& left_out() const { return left_out_; }

 private:
  Status write_content(const Fd& folder, const std::string& path, int depth);
  Status write_node(const Fd& folder, const std::string& path, int depth);
  Status write_folder(const Fd& node, const struct stat& info, const std::string& path, int depth,
                      const Choice& choice);
  Status write_file(const Fd& node, struct stat info, const std::string& path,
                    const Choice& choice);
  Status write_bytes(const Fd& file, off_t size);
  Status write_attributes(const Fd& node);
  Status begin(Step step, const std::string& path, const struct stat& info, std::string_view more);
  Status end() { return packer_.add(encode_step(Step::End, {})); }
  Status pass_over(const std::string& path, const Error& error);

  store::Packer& packer_;
  Owner owner_;
  Chooser choose_;
  // The first paths of files that have several. The time tells a reused inode apart.
  std::map<std::tuple<dev_t, ino_t, time_t, long>, std::string> linked_;
  std::int64_t files_ = 0;
  Strings left_out_;
};

}  // namespace paddock::backup

#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "workspace/content.h"

namespace paddock::workspace {

// What a content store keeps beside its database:
//
//   large/HASH  a frame that is too long for a row. It is written without holding anyone up, and
//               deleting it takes no room.
//   drafts/     such files while they are written
//   reserve     room that is given up when the disk is too full to delete rows
//   whole       there while every folder object in the store has all that it leads to
class SideFiles {
 public:
  Status open(const std::string& folder);
  bool is_in_place() const;

  // Writes a frame to the disk, under a name that it returns. Any thread may call these two.
  Result<std::string> write_draft(std::string_view frame);
  void drop_draft(const std::string& draft) const;

  Status adopt(const std::string& draft, const Hash& hash);
  // Makes what has been adopted survive a power cut.
  Status sync();
  bool has(const Hash& hash) const;
  Result<Fd> open_frame(const Hash& hash) const;
  // Returns the bytes freed.
  Result<std::int64_t> remove(const Hash& hash);
  std::vector<Hash> list() const;

  // As far as the disk allows.
  void set_reserve(std::int64_t bytes);
  bool is_whole() const;
  Status set_whole(bool is_whole);

 private:
  std::string path_;
  Fd top_;
  Fd large_;
  std::atomic<std::int64_t> drafts_ = 0;
  bool is_synced_ = true;
  std::int64_t reserved_ = -1;
};

}  // namespace paddock::workspace

#pragma once

#include <mutex>
#include <optional>

#include "base/state_folder.h"
#include "workspace/borrowing/child.h"

// A hard link outlasts the deletion of a file's other names, but not a write through one of them.
// So a process, the keeper, has a read lease on every held file. The kernel makes whoever wants to
// write wait, and meanwhile the keeper gives the store a copy of its own. It outlives the daemon
// for as long as a jail does, or until the next daemon's keeper has taken over.

namespace paddock::workspace {

inline constexpr const char* pack_keeper_role = "pack-keeper";
int run_pack_keeper(const std::string& state_folder);

// Whether the kernel grants a lease: the file is this user's, and nobody has it open for writing.
bool can_be_leased(const Fd& file);
// Opens a regular file for reading, whatever its mode has become.
Result<Fd> open_pack_file(const std::string& path);
// Gives the name to a copy of the open file.
Status replace_with_copy(const std::string& path, const Fd& file);

// The daemon's end. Any thread may call it.
class PackKeeper {
 public:
  // Returns once all files that the stores hold are kept. Without any, it starts no process yet.
  explicit PackKeeper(const StateFolder& state);
  PackKeeper(const PackKeeper&) = delete;
  ~PackKeeper();

  enum class Kept : char {
    No = 'x',        // also for a file that has gone, which is then let go
    FromNow = 'n',   // it may have been written since the last question
    AllAlong = 'k',  // it has not
  };
  Kept keep(const std::string& path);

 private:
  Result<std::string> ask(const std::string& path);

  std::string state_folder_;
  std::mutex mutex_;
  std::optional<Child> process_;
};

}  // namespace paddock::workspace

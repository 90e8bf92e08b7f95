#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/fd.h"

namespace paddock::jail {

// A path as a system call takes it.
struct PathAt {
  int folder = -1;  // a descriptor of the caller's, or AT_FDCWD
  std::string path;
};

// A name in a folder, and what it names. A link is not followed.
struct FolderEntry {
  Fd folder;
  std::string name;
  Fd file;  // O_PATH
  struct statx info{};
};

// A thread of the jail that waits in a system call, as init sees it. One that is gone or not
// dumpable gives nothing. Its id may have passed to another, so what is learnt here holds only if
// the call is still waiting afterwards.
class Caller {
 public:
  explicit Caller(pid_t thread) : thread_(thread) {}

  Result<std::string> read_memory(std::uint64_t address, size_t size) const;
  // One of its descriptors, or with AT_FDCWD its folder, opened with O_PATH. Fails with EBADF where
  // there is none, and with ENOSYS where init may not look.
  Result<Fd> descriptor(int number) const;
  std::optional<mode_t> creation_mask() const;

  std::optional<PathAt> read_path(std::uint64_t folder, std::uint64_t address) const;
  // Quick, and only a hint: a path through /proc/self is taken as init's.
  bool seems_a_mount(const PathAt& at) const;
  // Nothing for a path that passes through /proc, which means other things to init.
  std::optional<FolderEntry> find(const PathAt& at) const;

  // Whether it has init's ids, capabilities and security label, no filter or ruleset of its own,
  // and no limit that keeps it from writing a file of that size.
  bool has_the_rights_of_init(std::uint64_t file_size) const;
  // For one that takes on a Landlock ruleset: from now on the above is false for it and for all
  // that it starts.
  Status mark_as_confined() const;

 private:
  std::string start_of(const PathAt& at) const;

  pid_t thread_;
};

}  // namespace paddock::jail

#include "base/backup_lock.h"

#include <fcntl.h>
#include <sys/file.h>

namespace paddock {

// Where the folder cannot be locked, a backup cannot begin either.
std::optional<Fd> try_lock_for_deleting(const StateFolder& state) {
  Fd folder(open(state.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(folder.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  return folder;
}

Task<Fd> lock_for_deleting(const StateFolder& state) {
  for (;;) {
    if (auto lock = try_lock_for_deleting(state)) co_return std::move(*lock);
    co_await sleep_for(200ms);
  }
}

Status lock_for_backup(const Fd& state_folder) {
  if (flock(state_folder.get(), LOCK_EX) != 0) return os_error("cannot lock the state folder");
  return done;
}

}  // namespace paddock

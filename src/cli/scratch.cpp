#include "cli/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock::cli {
namespace {

constexpr const char* scratch_prefix = "/var/tmp/paddock-scratch-";

void remove_if_abandoned(const std::string& path) {
  const auto folder = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat info{};
  // An empty one may be about to be locked.
  if (folder && fstat(folder->get(), &info) == 0 && info.st_uid == geteuid() &&
      !list_folder(path).empty() && flock(folder->get(), LOCK_EX | LOCK_NB) == 0)
    ignore(remove_tree(path));
}

}  // namespace

Result<Scratch> Scratch::make() {
  for (const std::string& path : expand_glob(fmt::format("{}*", scratch_prefix)))
    remove_if_abandoned(path);
  const std::string path = scratch_prefix + hex(random_bytes(12));
  if (mkdir(path.c_str(), 0700) != 0) return os_error("cannot create {}", path);
  Scratch scratch{.path = path, .removal = Cleanup([path] { ignore(remove_tree(path)); })};
  ASSIGN(scratch.lock, open_file(path, O_RDONLY | O_DIRECTORY));
  flock(scratch.lock.get(), LOCK_EX);
  return scratch;
}

}  // namespace paddock::cli

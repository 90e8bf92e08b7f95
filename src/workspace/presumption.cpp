#include "workspace/presumption.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "workspace/access.h"
#include "workspace/manifest.h"

namespace paddock::workspace {

bool Presumption::holds() const {
  const auto folder = open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY);
  if (!folder) return false;
  const auto file = Access::to_file(folder->get(), name_of(path));
  struct stat info{};
  if (!file || fstat(file->get(), &info) != 0 || info.st_ino != inode) return false;
  for (size_t index = 0; index < chunks.size(); ++index) {
    const auto chunk = read_part(file->get(), index * chunk_bytes, chunk_bytes);
    if (!chunk || sha256({*chunk}) != chunks[index]) return false;
  }
  return true;
}

}  // namespace paddock::workspace

#include "cli/download.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock::cli {

Task<Status> pour(http::Body& body, int file) {
  for (;;) {
    const auto bytes = co_await body.read();
    if (!bytes) co_return bytes.error().within("the copy was cut short");
    if (bytes->empty()) co_return done;
    CO_TRY(write_all(file, *bytes));
  }
}

// Renaming replaces a link that an agent has left at `path`, rather than writing through it.
Task<Status> save(http::Body& body, std::string path, std::optional<mode_t> mode) {
  struct stat old{};
  const bool replaces = lstat(path.c_str(), &old) == 0 && !S_ISLNK(old.st_mode);
  if (replaces && !S_ISREG(old.st_mode))
    co_return fail("{} is not a regular file; - stands for stdout", path);
  const std::string part =
      fmt::format("{}.paddock-{}", path.substr(0, path.rfind('/') + 1), hex(random_bytes(8)));
  const auto file = open_file(part, O_WRONLY | O_CREAT | O_EXCL, mode.value_or(0666));
  if (!file) co_return error_from_code(file.error().code, "cannot write " + path);
  if (replaces && !mode) fchmod(file->get(), old.st_mode & 0777U);
  Status saved = co_await pour(body, file->get());
  if (saved && (fsync(file->get()) != 0 || rename(part.c_str(), path.c_str()) != 0))
    saved = os_error("cannot write {}", path);
  if (!saved) unlink(part.c_str());
  co_return saved;
}

}  // namespace paddock::cli

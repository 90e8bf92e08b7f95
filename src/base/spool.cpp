#include "base/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock {

Result<std::string> read_part(int file, std::uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t filled = 0;
  while (filled < size) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        pread(file, &bytes[filled], size - filled, static_cast<off_t>(offset + filled)));
    if (got < 0) return os_error("cannot read the file");
    if (got == 0) break;
    filled += got;
  }
  bytes.resize(filled);
  return bytes;
}

Result<Fd> make_spool(const std::string& folder) {
  TRY(make_private_folders(folder));
  const std::string path = fmt::format("{}/spool-{}", folder, hex(random_bytes(8)));
  ASSIGN(Fd file, open_file(path, O_RDWR | O_CREAT | O_EXCL, 0600));
  unlink(path.c_str());
  return file;
}

}  // namespace paddock

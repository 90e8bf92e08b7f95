#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/files.h"
#include "base/units.h"
#include "contract/messages/files.h"
#include "jail/built_in/file_work.h"

namespace paddock::jail::built_in {
namespace {

constexpr size_t piece_bytes = 64 * kib;

std::string type_of(mode_t mode) {
  if (S_ISREG(mode)) return "file";
  if (S_ISDIR(mode)) return "folder";
  return S_ISLNK(mode) ? "link" : "other";
}

std::string line_for(const std::string& path, const struct stat& info) {
  const std::int64_t seconds = std::clamp<std::int64_t>(info.st_mtim.tv_sec, 0, INT64_MAX / 2000);
  const contract::FileInfo entry{
      .path = path,
      .type = type_of(info.st_mode),
      .size = info.st_size,
      .mode = fmt::format("{:03o}", info.st_mode & ALLPERMS),
      .own = info.st_uid == geteuid(),
      .modified_ms = seconds * 1000 + info.st_mtim.tv_nsec / 1'000'000,
      .target = S_ISLNK(info.st_mode) ? read_link(path).value_or("") : ""};
  return to_text(contract::encode(entry)) + "\n";
}

// `left` counts down the entries that are still wanted.
Status list_levels(const std::string& folder, std::int64_t depth, std::int64_t& left) {
  const auto names = sorted_names(folder);
  if (!names) return names.error().code == ENOENT ? Status(done) : names.error();
  for (const std::string& name : *names) {
    if (left == 0) break;
    const std::string path = join_path(folder, name);
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0) {
      if (errno == ENOENT) continue;
      return os_error("{}", path);
    }
    TRY(write_all(STDOUT_FILENO, line_for(path, info)));
    --left;
    if (depth > 1 && S_ISDIR(info.st_mode)) TRY(list_levels(path, depth - 1, left));
  }
  return done;
}

// This process is a copy of init. Its program is a file of the host's, and its memory is not for
// others to see. So links are followed by their text, and its own part of /proc is refused.
Result<Fd> open_to_read(const std::string& path) {
  const auto real = real_path(path);
  if (!real) {
    errno = real.error().code;
    return lookup_error();
  }
  ASSIGN(const Fd place, open_file(*real, O_PATH | O_NOFOLLOW));
  struct stat info{};
  if (fstat(place.get(), &info) != 0) return lookup_error();
  TRY(check_regular(info.st_mode));
  const std::string own = fmt::format("/proc/{}", getpid());
  if (is_within(read_link(path_of(place)).value_or(own), own))
    return refusal(EACCES, "it is about the process that reads it");
  Fd file(open(path_of(place).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return lookup_error();
  return file;
}

}  // namespace

Error lookup_error() {
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR) return refusal(ENOENT, "there is no such file or folder");
  return refusal(code, std::generic_category().message(code));
}

std::string whole_path(const std::string& path) {
  const auto here = real_path(".");
  Strings names = split(join_path(here ? *here : "/", path), "/");
  std::erase(names, ".");
  return "/" + join(names, "/");
}

Status check_folder(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return lookup_error();
  if (!S_ISDIR(info.st_mode)) return refusal(EINVAL, "it is not a folder");
  return done;
}

Status check_regular(mode_t mode) {
  if (S_ISDIR(mode)) return refusal(EISDIR, "it is a folder");
  if (!S_ISREG(mode)) return refusal(EINVAL, "it is not a regular file");
  return done;
}

Result<Strings> sorted_names(const std::string& folder) {
  if (access(folder.c_str(), R_OK) != 0) return os_error("{}", folder);
  return list_folder(folder);
}

Status copy_bytes(int from, int to) {
  std::string piece(piece_bytes, '\0');
  for (;;) {
    ASSIGN(const size_t count, read_some(from, piece.data(), piece.size()));
    if (count == 0) return done;
    TRY(write_all(to, {piece.data(), count}));
  }
}

Status send_file(const Work& work) {
  ASSIGN(const Fd file, open_to_read(work.path));
  const std::int64_t offset = parse_number(work.second).value_or(0);
  // Only an offset past the end of any file is invalid.
  if (offset > 0 && lseek(file.get(), offset, SEEK_SET) < 0)
    return errno == EINVAL ? Status(done) : lookup_error();
  return copy_bytes(file.get(), STDOUT_FILENO);
}

Status inspect(const Work& work) {
  const std::string path = whole_path(work.path);
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return lookup_error();
  return write_all(STDOUT_FILENO, line_for(path, info));
}

Status list(const Work& work) {
  TRY(check_folder(work.path));
  std::int64_t left = parse_number(work.third).value_or(0);
  return list_levels(whole_path(work.path), parse_number(work.second).value_or(1), left);
}

}  // namespace paddock::jail::built_in

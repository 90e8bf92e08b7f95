#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/crypto.h"
#include "base/files.h"
#include "jail/built_in/built_in.h"
#include "jail/built_in/file_work.h"

namespace paddock::jail::built_in {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;

Status status_of(const std::error_code& error) {
  return error ? refusal(error.value(), error.message()) : Status(done);
}

Status check_lasts(const Work& work, std::string folder) {
  struct stat place{};
  while (stat(folder.c_str(), &place) != 0 && folder != "/") folder = parent_of(folder);
  for (const std::string& mount : work.fleeting) {
    struct stat info{};
    if (stat(mount.c_str(), &info) == 0 && info.st_dev == place.st_dev)
      return refusal(EROFS, fmt::format("a stopped sandbox keeps nothing in {}", mount));
  }
  return done;
}

Status make_folders(const Work& work, const std::string& folder) {
  TRY(check_lasts(work, folder));
  std::error_code error;
  fs::create_directories(folder, error);
  return status_of(error);
}

// Where a write to `path` lands, though nothing may be there yet.
Result<std::string> target_of(const std::string& path) {
  std::string target = whole_path(path);
  for (int links = 0; links < max_links; ++links) {
    const auto next = read_link(target);
    if (!next) return target;
    target = whole_path(join_path(parent_of(target), *next));
  }
  return error_from_code(ELOOP, "its links lead nowhere");
}

Result<std::string> part_of(const Work& work) {
  ASSIGN(const std::string target, target_of(work.path));
  return join_path(parent_of(target), work.second);
}

// A masked file is a mount, over which nothing can be renamed.
Status put_in_place(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) == 0) return done;
  if (errno != EBUSY) return lookup_error();
  ASSIGN(const Fd source, open_file(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  struct stat info{};
  if (fstat(source.get(), &info) != 0) return lookup_error();
  TRY(check_regular(info.st_mode));
  ASSIGN(const Fd file, open_file(to, O_WRONLY | O_NOFOLLOW | O_NONBLOCK));
  if (info.st_size > 0 && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, info.st_size) != 0 &&
      errno != EOPNOTSUPP)
    return os_error("cannot make room");
  TRY(copy_bytes(source.get(), file.get()));
  if (ftruncate(file.get(), info.st_size) != 0 || unlink(from.c_str()) != 0) return lookup_error();
  return done;
}

// Before anything beneath it is touched.
Status check_can_go(const std::string& path) {
  struct statx info{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &info) != 0) return lookup_error();
  if (name_of(path) == "..") return refusal(EINVAL, "its path ends in \"..\"");
  if ((info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0)
    return refusal(EBUSY, "the jail has it mounted there");
  if (access(parent_of(path).c_str(), W_OK) != 0) return lookup_error();
  return done;
}

Status remove_all(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  return status_of(error);
}

// The jail's folders are mounts of their own, between which nothing can be renamed.
Status move_by_copy(const std::string& from, const std::string& to) {
  const std::string part =
      join_path(parent_of(to), std::string(upload_prefix) + hex(random_bytes(8)));
  std::error_code error;
  fs::copy(from, part, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  const Status placed = error ? status_of(error) : put_in_place(part, to);
  if (!placed) {
    ignore(remove_all(part));
    return placed.error();
  }
  const Status removed = remove_all(from);
  return removed ? removed : removed.error().within("it was copied, but not all of it deleted");
}

Status receive(const Work& work, const std::string& part) {
  TRY(make_folders(work, parent_of(part)));
  const Fd file(open(part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  if (!file) return lookup_error();
  return copy_bytes(STDIN_FILENO, file.get());
}

}  // namespace

Status make_folder(const Work& work) {
  if (is_folder(work.path)) return refusal(EEXIST, "it is there already");
  if (exists(work.path)) return refusal(EINVAL, "it is there, and is not a folder");
  TRY(make_folders(work, whole_path(work.path)));
  return inspect(work);
}

Status move(const Work& work) {
  const std::string from = whole_path(work.path);
  const std::string to = whole_path(work.second);
  TRY(check_can_go(from));
  if (to != from && is_within(to, from)) return refusal(EINVAL, "it would be inside itself");
  TRY(make_folders(work, parent_of(to)));
  const Status moved = put_in_place(from, to);
  TRY(!moved && moved.error().code == EXDEV ? move_by_copy(from, to) : moved);
  return inspect({.path = to});
}

Status remove(const Work& work) {
  const std::string path = whole_path(work.path);
  TRY(check_can_go(path));
  if (!work.second.empty()) return remove_all(path);
  return std::remove(path.c_str()) == 0 ? Status(done) : lookup_error();
}

Status stage(const Work& work) {
  if (work.path.ends_with('/')) return refusal(EISDIR, "its path is that of a folder");
  ASSIGN(const std::string target, target_of(work.path));
  if (struct stat info{}; stat(target.c_str(), &info) == 0) TRY(check_regular(info.st_mode));
  return receive(work, join_path(parent_of(target), work.second));
}

Status commit(const Work& work) {
  ASSIGN(const std::string target, target_of(work.path));
  ASSIGN(const std::string part, part_of(work));
  std::optional<mode_t> mode;
  if (struct stat info{}; stat(target.c_str(), &info) == 0) {
    TRY(check_regular(info.st_mode));
    mode = info.st_mode & ACCESSPERMS;
  }
  if (!work.third.empty()) mode = static_cast<mode_t>(std::strtoul(work.third.c_str(), nullptr, 8));
  if (mode && chmod(part.c_str(), *mode) != 0) return lookup_error();
  return put_in_place(part, target);
}

Status discard(const Work& work) {
  ASSIGN(const std::string part, part_of(work));
  unlink(part.c_str());
  return done;
}

Status stage_archive(const Work& work) {
  if (exists(work.path)) TRY(check_folder(work.path));
  return receive(work, join_path(whole_path(work.path), work.second));
}

Status discard_archive(const Work& work) {
  unlink(join_path(work.path, work.second).c_str());
  return done;
}

}  // namespace paddock::jail::built_in

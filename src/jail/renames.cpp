#include "jail/renames.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/units.h"
#include "jail/caller.h"

namespace paddock::jail {
namespace {

constexpr size_t max_copied_bytes = 4 * mib;

#ifdef SYS_rename
constexpr int plain_rename = SYS_rename;
#else
constexpr int plain_rename = -1;
#endif

enum class Operand : std::uint8_t { Source, Destination };

std::optional<PathAt> path_in(const WaitingCall& call, Operand operand) {
  const Caller caller = call.caller();
  const auto index = static_cast<size_t>(operand);
  if (call.number() == plain_rename) return caller.read_path(AT_FDCWD, call.argument(index));
  return caller.read_path(call.argument(2 * index), call.argument(2 * index + 1));
}

bool is_a_mount(const FolderEntry& entry) {
  return (entry.info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool is_a_stand_in(const FolderEntry& entry) {
  const auto is_the_same_file = [&](const std::string& name) {
    struct stat info{};
    return lstat(join_path(masked_folder, name).c_str(), &info) == 0 &&
           info.st_ino == entry.info.stx_ino &&
           info.st_dev == makedev(entry.info.stx_dev_major, entry.info.stx_dev_minor);
  };
  return S_ISREG(entry.info.stx_mode) && is_a_mount(entry) &&
         std::ranges::any_of(list_folder(masked_folder), is_the_same_file);
}

bool can_be_removed(const FolderEntry& entry) {
  struct stat folder{};
  return !is_a_mount(entry) &&
         (entry.info.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND)) == 0 &&
         faccessat(entry.folder.get(), ".", W_OK | X_OK, 0) == 0 &&
         fstat(entry.folder.get(), &folder) == 0 &&
         ((folder.st_mode & S_ISVTX) == 0 || entry.info.stx_uid == geteuid());
}

// The file is never empty on the way, unless it is to end so. Room is taken first, so that a full
// disk leaves it as it was.
Status overwrite(const Fd& file, std::string_view bytes) {
  const auto size = static_cast<off_t>(bytes.size());
  if (size > 0 && fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 && errno != EOPNOTSUPP)
    return os_error("cannot make room");
  TRY(write_all(file.get(), bytes));
  if (ftruncate(file.get(), size) != 0) return os_error("cannot truncate");
  return done;
}

}  // namespace

bool is_a_rename(const WaitingCall& call) {
  const int number = call.number();
  return number == plain_rename || number == SYS_renameat || number == SYS_renameat2;
}

std::optional<int> rename_over_mask(const WaitingCall& call) {
  const Caller caller = call.caller();
  const auto to = path_in(call, Operand::Destination);
  if (!to || !caller.seems_a_mount(*to)) return std::nullopt;

  const auto from = path_in(call, Operand::Source);
  const auto source = from ? caller.find(*from) : std::nullopt;
  const auto destination = caller.find(*to);
  if (!source || !S_ISREG(source->info.stx_mode) || source->info.stx_size > max_copied_bytes ||
      !can_be_removed(*source) || !destination || !is_a_stand_in(*destination)) {
    return std::nullopt;
  }
  const auto bytes = read_file(path_of(source->file), max_copied_bytes);
  if (!bytes || !caller.has_the_rights_of_init(bytes->size()) || !call.still_waits())
    return std::nullopt;
  // Without O_NONBLOCK, a lease on the file would hold init up.
  const auto file = open_file(path_of(destination->file), O_WRONLY | O_NONBLOCK);
  if (!file) return std::nullopt;

  if (const Status written = overwrite(*file, *bytes); !written) return written.error().code;
  // Before Linux 5.19 a signal can withdraw the call even now. Its repetition needs the source.
  if (!call.still_waits()) return std::nullopt;
  return unlinkat(source->folder.get(), source->name.c_str(), 0) == 0 ? 0 : errno;
}

}  // namespace paddock::jail

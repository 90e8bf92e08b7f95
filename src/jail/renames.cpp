#include "jail/renames.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/units.h"
#include "jail/caller.h"

namespace paddock::jail {
namespace {

constexpr size_t max_copied_bytes = 4 * mib;

// Newer than the oldest supported headers.
constexpr unsigned wait_killable_once_received = 1U << 5U;           // Linux 5.19
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, __u64);  // Linux 6.6
constexpr unsigned long wake_on_the_same_cpu = 1;

#ifdef SYS_rename
constexpr int plain_rename = SYS_rename;
#else
constexpr int plain_rename = -1;
#endif

// The architecture needs no check: the main filter kills for a foreign call, and that answer wins.
constexpr std::array<sock_filter, 9> rename_filter{{
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_landlock_restrict_self, 5, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<__u32>(plain_rename), 4, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat, 3, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 3),
    // Only without flags: with one, the call asks for something other than to replace a file.
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[4])),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
}};

Fd listen_to_renames(unsigned flags) {
  const sock_fprog program{rename_filter.size(), const_cast<sock_filter*>(rename_filter.data())};
  return Fd(static_cast<int>(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                     SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program)));
}

enum class Operand : std::uint8_t { Source, Destination };

std::optional<PathAt> path_in(const seccomp_notif& call, Operand operand) {
  const Caller caller(static_cast<pid_t>(call.pid));
  const auto index = static_cast<size_t>(operand);
  if (call.data.nr == plain_rename) return caller.read_path(AT_FDCWD, call.data.args[index]);
  return caller.read_path(call.data.args[2 * index], call.data.args[2 * index + 1]);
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

Result<RenameHelper> RenameHelper::install(const Spec& spec) {
  RenameHelper helper;
  if (!spec.relays_renames) return helper;
  Fd& listener = helper.listener_;
  listener = listen_to_renames(wait_killable_once_received);
  if (!listener && errno == EINVAL) listener = listen_to_renames(0);
  // A process can have only one listener, and some container managers keep one on all of theirs.
  if (!listener && errno == EBUSY) return helper;
  if (!listener) return os_error("cannot install the filter for renames");
  ioctl(listener.get(), set_listener_flags, wake_on_the_same_cpu);
  return helper;
}

void RenameHelper::serve_one() {
  seccomp_notif call{};
  // This does not wait, even if a signal has withdrawn the call since the poll.
  if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  seccomp_notif_resp response{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  if (call.data.nr == SYS_landlock_restrict_self) {
    if (!Caller(static_cast<pid_t>(call.pid)).mark_as_confined() && still_waits(call))
      knows_who_is_confined_ = false;
  } else if (const auto outcome = carry_out(call)) {
    response = {.id = call.id, .error = -*outcome};
  }
  ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

bool RenameHelper::still_waits(const seccomp_notif& call) const {
  return ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0;
}

std::optional<int> RenameHelper::carry_out(const seccomp_notif& call) {
  const Caller caller(static_cast<pid_t>(call.pid));
  const auto to = path_in(call, Operand::Destination);
  if (!to || !caller.seems_a_mount(*to) || !knows_who_is_confined_) return std::nullopt;

  const auto from = path_in(call, Operand::Source);
  const auto source = from ? caller.find(*from) : std::nullopt;
  const auto destination = caller.find(*to);
  if (!source || !S_ISREG(source->info.stx_mode) || source->info.stx_size > max_copied_bytes ||
      !can_be_removed(*source) || !destination || !is_a_stand_in(*destination)) {
    return std::nullopt;
  }
  const auto bytes = read_file(path_of(source->file), max_copied_bytes);
  if (!bytes || !caller.has_the_rights_of_init(bytes->size()) || !still_waits(call))
    return std::nullopt;
  // Without O_NONBLOCK, a lease on the file would hold init up.
  const auto file = open_file(path_of(destination->file), O_WRONLY | O_NONBLOCK);
  if (!file) return std::nullopt;

  if (const Status written = overwrite(*file, *bytes); !written) return written.error().code;
  // Before Linux 5.19 a signal can withdraw the call even now. Its repetition needs the source.
  if (!still_waits(call)) return std::nullopt;
  return unlinkat(source->folder.get(), source->name.c_str(), 0) == 0 ? 0 : errno;
}

}  // namespace paddock::jail

#include "jail/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"

namespace paddock::jail {
namespace {

// Newer than the oldest supported headers.
struct RulesetAttributes {
  std::uint64_t handled_files;
  std::uint64_t handled_network;
  std::uint64_t scoped;
};
constexpr std::uint64_t access_truncate = 1U << 14U;    // ABI 3
constexpr std::uint64_t scope_sockets_and_signals = 3;  // ABI 6

constexpr std::uint64_t access_read =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t access_to_a_file = LANDLOCK_ACCESS_FS_EXECUTE |
                                           LANDLOCK_ACCESS_FS_READ_FILE |
                                           LANDLOCK_ACCESS_FS_WRITE_FILE | access_truncate;

Status grant(const Fd& ruleset, const std::string& path, std::uint64_t access) {
  ASSIGN(const Fd fd, open_without_links(AT_FDCWD, path, O_PATH));
  struct stat info{};
  if (fstat(fd.get(), &info) != 0) return os_error("cannot examine {}", path);
  const landlock_path_beneath_attr rule{S_ISDIR(info.st_mode) ? access : access & access_to_a_file,
                                        fd.get()};
  if (syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
    return os_error("cannot add a Landlock rule for {}", path);
  }
  return done;
}

}  // namespace

Result<int> apply_landlock(const Spec& spec) {
  const long abi =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (abi < 0 && errno != ENOSYS && errno != EOPNOTSUPP) return os_error("cannot query Landlock");
  if (abi < 2) return 0;

  const std::uint64_t all = (access_truncate - 1) | (abi >= 3 ? access_truncate : 0);
  const RulesetAttributes attributes{all, 0, abi >= 6 ? scope_sockets_and_signals : 0};
  const Fd ruleset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (!ruleset) return os_error("cannot create a Landlock ruleset");
  TRY(grant(ruleset, "/", access_read));
  for (const Mount& mount : spec.mounts) {
    if (mount.writable) TRY(grant(ruleset, mount.target, all));
  }
  if (syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    return os_error("cannot apply Landlock");
  }
  return static_cast<int>(abi);
}

}  // namespace paddock::jail

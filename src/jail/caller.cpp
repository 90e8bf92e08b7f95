#include "jail/caller.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <deque>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace paddock::jail {
namespace {

// The kernel does not show who has a Landlock ruleset. This limit has had no effect since Linux
// 2.4, is inherited as a ruleset is, and cannot be raised again, so a zero in it serves as a mark.
constexpr auto mark_of_confinement = RLIMIT_LOCKS;

std::optional<FolderEntry> entry_in(Fd folder, const std::string& name) {
  struct statfs filesystem{};
  if (fstatfs(folder.get(), &filesystem) != 0 || filesystem.f_type == PROC_SUPER_MAGIC)
    return std::nullopt;
  Fd file(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  FolderEntry entry{std::move(folder), name, std::move(file)};
  if (statx(entry.file.get(), "", AT_EMPTY_PATH, STATX_BASIC_STATS, &entry.info) != 0)
    return std::nullopt;
  return entry;
}

// By hand, since the filter refuses openat2 to init too.
std::optional<FolderEntry> walk_from(Fd folder, const std::string& path) {
  constexpr int max_steps = 256;
  const Strings parts = split(path, "/");
  std::deque<std::string> names(parts.begin(), parts.end());
  for (int step = 0; step < max_steps && !names.empty(); ++step) {
    auto entry = entry_in(std::move(folder), names.front());
    names.pop_front();
    if (!entry || names.empty()) return entry;
    if (!S_ISLNK(entry->info.stx_mode)) {
      folder = std::move(entry->file);
      continue;
    }
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(entry->file.get(), "", target.data(), target.size());
    if (size <= 0) break;
    target.resize(static_cast<size_t>(size));
    const Strings more = split(target, "/");
    names.insert(names.begin(), more.begin(), more.end());
    folder = target.starts_with('/') ? Fd(open("/", O_PATH | O_CLOEXEC)) : std::move(entry->folder);
  }
  return std::nullopt;
}

Strings rights_of(pid_t thread) {
  const Strings fields{"Uid", "Gid", "Groups", "CapEff", "Seccomp_filters"};
  const auto status = read_file(fmt::format("/proc/{}/status", thread), mib);
  Strings lines = split(status ? *status : "", "\n");
  std::erase_if(lines, [&](const std::string& line) {
    return !contains(fields, line.substr(0, line.find(':')));
  });
  return lines;
}

}  // namespace

std::optional<PathAt> Caller::read_path(std::uint64_t folder, std::uint64_t address) const {
  // In two parts, since the page after a path's end may not be mapped.
  constexpr std::uint64_t page = 4096;
  std::array<char, PATH_MAX> bytes{};
  size_t have = 0;
  for (const std::uint64_t end : {page - address % page, page}) {
    const iovec here{bytes.data() + have, end - have};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process
    const iovec there{reinterpret_cast<void*>(address + have), end - have};
    if (process_vm_readv(thread_, &here, 1, &there, 1, 0) <= 0) break;
    have = end;
    if (contains(std::string_view(bytes.data(), have), std::string_view("\0", 1)))
      return PathAt{static_cast<int>(folder), bytes.data()};
  }
  return std::nullopt;
}

std::string Caller::start_of(const PathAt& at) const {
  if (at.path.starts_with('/')) return "/";
  if (at.folder == AT_FDCWD) return fmt::format("/proc/{}/cwd/", thread_);
  return fmt::format("/proc/{}/fd/{}/", thread_, at.folder);
}

bool Caller::seems_a_mount(const PathAt& at) const {
  const std::string path = start_of(at) + at.path;
  struct statx info{};
  return statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0, &info) == 0 &&
         (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

std::optional<FolderEntry> Caller::find(const PathAt& at) const {
  auto start = open_file(start_of(at), O_PATH | O_DIRECTORY);
  if (!start || at.path.ends_with('/')) return std::nullopt;
  return walk_from(std::move(*start), at.path);
}

bool Caller::has_the_rights_of_init(std::uint64_t file_size) const {
  rlimit mark{};
  rlimit size{};
  const Strings rights = rights_of(thread_);
  return !rights.empty() && rights == rights_of(getpid()) &&
         prlimit(thread_, mark_of_confinement, nullptr, &mark) == 0 && mark.rlim_max != 0 &&
         prlimit(thread_, RLIMIT_FSIZE, nullptr, &size) == 0 && size.rlim_cur >= file_size;
}

Status Caller::mark_as_confined() const {
  const rlimit zero{};
  if (prlimit(thread_, mark_of_confinement, &zero, nullptr) != 0)
    return os_error("cannot mark a process");
  return done;
}

}  // namespace paddock::jail

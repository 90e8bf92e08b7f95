#include "jail/caller.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <charconv>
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

std::string status_of(pid_t thread) {
  const auto status = read_file(fmt::format("/proc/{}/status", thread), mib);
  return status ? *status : "";
}

// The first line holds the thread's name, in which the kernel escapes line ends.
std::string_view status_field(std::string_view status, std::string_view name) {
  const size_t line = status.find(fmt::format("\n{}:", name));
  if (line == std::string_view::npos) return "";
  const size_t start = line + name.size() + 2;
  return trim(status.substr(start, status.find('\n', start) - start));
}

struct Rights {
  Strings identity;
  std::optional<std::int64_t> filters;
};

Rights rights_of(pid_t thread) {
  const std::string status = status_of(thread);
  const auto label = read_file(fmt::format("/proc/{}/attr/current", thread), 4 * kib);
  Rights rights{{label ? *label : ""}, parse_number(status_field(status, "Seccomp_filters"))};
  for (const char* name : {"Uid", "Gid", "Groups", "CapEff"})
    rights.identity.emplace_back(status_field(status, name));
  return rights;
}

}  // namespace

Result<std::string> Caller::read_memory(std::uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process
  const iovec there{reinterpret_cast<void*>(address), size};
  const ssize_t got = process_vm_readv(thread_, &here, 1, &there, 1, 0);
  if (got == static_cast<ssize_t>(size)) return bytes;
  return error_from_code(got < 0 ? errno : EFAULT, "cannot read the caller's memory");
}

Result<Fd> Caller::descriptor(int number) const {
  auto file = open_file(number == AT_FDCWD ? fmt::format("/proc/{}/cwd", thread_)
                                           : fmt::format("/proc/{}/fd/{}", thread_, number),
                        O_PATH);
  if (file) return file;
  return error_from_code(file.error().code == ENOENT ? EBADF : ENOSYS, file.error().message);
}

std::optional<mode_t> Caller::creation_mask() const {
  const std::string status = status_of(thread_);
  const std::string_view text = status_field(status, "Umask");
  mode_t mask = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), mask, 8).ec != std::errc())
    return std::nullopt;
  return mask;
}

std::optional<PathAt> Caller::read_path(std::uint64_t folder, std::uint64_t address) const {
  // In two parts, since the page after a path's end may not be mapped.
  constexpr std::uint64_t page = 4096;
  std::string bytes;
  for (const std::uint64_t end : {page - address % page, page}) {
    const auto part = read_memory(address + bytes.size(), end - bytes.size());
    if (!part) break;
    bytes += *part;
    if (const size_t size = bytes.find('\0'); size != std::string::npos)
      return PathAt{static_cast<int>(folder), bytes.substr(0, size)};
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
  const Rights rights = rights_of(thread_);
  const Rights inits = rights_of(getpid());
  // Every command starts with one filter more than init has.
  return inits.filters && rights.filters == *inits.filters + 1 &&
         rights.identity == inits.identity &&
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

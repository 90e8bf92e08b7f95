#include "plan/agent_home.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

constexpr std::int64_t nanos_per_second = 1'000'000'000;

std::optional<Version> version_of(const Result<Fd>& file) {
  struct stat info{};
  if (!file || fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  // A jail chooses the time, and can choose one that would overflow or outrank all later ones.
  const timespec time = info.st_mtim.tv_sec > info.st_ctim.tv_sec ? info.st_ctim : info.st_mtim;
  const auto seconds = std::clamp<std::int64_t>(time.tv_sec, 0, UINT32_MAX);
  return Version{(seconds * nanos_per_second) + time.tv_nsec, info.st_size};
}

}  // namespace

Result<Fd> make_folder_above(const std::string& home, const std::string& path) {
  Strings names = split(path, "/");
  if (names.empty() || contains(names, "..")) return fail("{} is not in the home folder", path);
  names.pop_back();
  ASSIGN(Fd folder, open_file(home, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  for (const std::string& name : names) {
    mkdirat(folder.get(), name.c_str(), 0700);
    ASSIGN(folder, open_without_links(folder.get(), name, O_PATH | O_DIRECTORY));
  }
  return folder;
}

std::optional<Version> version_in(const std::string& home, const std::string& path) {
  return version_of(open_without_links(AT_FDCWD, join_path(home, path), O_PATH));
}

Versions files_in(const std::string& home, const std::string& folder) {
  Versions files;
  workspace::walk(join_path(home, folder), [&](const std::string& whole, unsigned char /*type*/) {
    const std::string path = whole.substr(home.size() + 1);
    if (const auto version = version_in(home, path)) files[path] = *version;
    return true;
  });
  return files;
}

Result<Version> put_in_home(const std::string& home, const std::string& path, std::string_view text,
                            std::optional<std::int64_t> time, mode_t mode) {
  ASSIGN(const Fd folder, make_folder_above(home, path));
  const std::string name = name_of(path);
  TRY(remove_tree(join_path(path_of(folder), name)));
  const auto file = open_without_links(folder.get(), name, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return file.error();
  if (const Status written = write_all(file->get(), text); !written) {
    unlinkat(folder.get(), name.c_str(), 0);
    return written.error();
  }
  if (time) {
    const timespec moment{*time / nanos_per_second, *time % nanos_per_second};
    const std::array both{moment, moment};
    futimens(file->get(), both.data());
  }
  return version_of(file).value_or(Version());
}

void take_from_home(const std::string& home, const std::string& path) {
  int flags = 0;
  for (std::string whole = join_path(home, path); whole.size() > home.size();
       whole = parent_of(whole), flags = AT_REMOVEDIR) {
    const auto folder = open_without_links(AT_FDCWD, parent_of(whole), O_PATH | O_DIRECTORY);
    if (!folder || unlinkat(folder->get(), name_of(whole).c_str(), flags) != 0) return;
  }
}

bool is_under_any(const std::string& path, const Strings& globs) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return fnmatch(glob.substr(2).c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
  });
}

}  // namespace paddock::plan
